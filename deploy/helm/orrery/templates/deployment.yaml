{{- $image := .Values.image }}
{{- $defaults := include "orrery.defaults" . | fromYaml }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "orrery.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    {{- if .Values.secrets.DATABASE_URL }}
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- else }}
    type: Recreate
    {{- end }}
  selector:
    matchLabels:
      {{- include "orrery.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "orrery.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        checksum/config: {{ toJson .Values.config | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "orrery.name" . }}
      # A Service would otherwise add variables such as ORRERY_PORT, which look like settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.shutdownGraceSeconds 15 }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
        {{- with .Values.runAs }}
        runAsUser: {{ int . }}
        runAsGroup: {{ int . }}
        fsGroup: {{ int . }}
        fsGroupChangePolicy: OnRootMismatch
        {{- end }}
      containers:
        - name: orrery
          {{- if $image.digest }}
          image: {{ print $image.repository "@" $image.digest | quote }}
          {{- else }}
          image: {{ print $image.repository ":" (default .Chart.AppVersion $image.tag) | quote }}
          {{- end }}
          imagePullPolicy: {{ $image.pullPolicy }}
          args: [serve]
          env:
            {{- range $name, $value := mergeOverwrite $defaults .Values.env (include "orrery.derived" . | fromYaml) }}
            {{- if not (hasKey $.Values.secrets $name) }}
            - name: {{ quote $name }}
              {{- /* Quoted directly, a million would be 1e+06. */}}
              value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
            {{- end }}
            {{- end }}
            {{- range $name, $secret := .Values.secrets }}
            - name: {{ quote $name }}
              valueFrom:
                secretKeyRef: {name: {{ quote $secret.name }}, key: {{ default $name $secret.key | quote }}}
            {{- end }}
          ports:
            - {name: http, containerPort: 8000}
            {{- if .Values.metrics.enabled }}
            - {name: metrics, containerPort: 9100}
            {{- end }}
          # Five minutes, for a migration.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: config, mountPath: /etc/orrery, readOnly: true}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: data
          {{- if .Values.secrets.DATABASE_URL }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim:
            claimName: {{ default (include "orrery.name" .) .Values.persistence.existingClaim | quote }}
          {{- end }}
        - name: tmp
          emptyDir: {}
        - name: config
          configMap:
            name: {{ include "orrery.name" . }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- if gt (int .Values.replicas) 1 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "orrery.selector" . | nindent 14 }}
      {{- end }}
      {{- with $image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field, $value := pick .Values "nodeSelector" "tolerations" "affinity" }}
      {{- with $value }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
{{- if and .Values.podDisruptionBudget (gt (int .Values.replicas) 1) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "orrery.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "orrery.selector" . | nindent 6 }}
{{- end }}
