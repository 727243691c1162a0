# ECK reports trouble in health and phase. It has no Ready condition, and leaves out availableNodes when it is 0.
---
apiVersion: elasticsearch.k8s.elastic.co/v1
kind: Elasticsearch
metadata: {name: healthy}
spec:
  version: 9.1.0
  nodeSets: [{name: default, count: 3}]
status:
  observedGeneration: 1
  health: green
  phase: Ready
  version: 9.1.0
  availableNodes: 3
  conditions:
    - {type: ReconciliationComplete, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
    - {type: RunningDesiredVersion, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
    - {type: ElasticsearchIsReachable, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
  inProgressOperations: {downscale: {}, upgrade: {}, upscale: {}}
---
apiVersion: elasticsearch.k8s.elastic.co/v1
kind: Elasticsearch
metadata: {name: broken}
spec:
  version: 9.1.0
  nodeSets: [{name: masters, count: 1}, {name: data, count: 2}]
status:
  observedGeneration: 1
  health: red
  phase: ApplyingChanges
  version: 9.0.0
  availableNodes: 2
  conditions:
    - type: ReconciliationComplete
      status: "False"
      message: Nodes upgrade in progress
      lastTransitionTime: "2026-01-01T00:00:00Z"
    - type: RunningDesiredVersion
      status: "False"
      message: Upgrading from 9.0.0 to 9.1.0
      lastTransitionTime: "2026-01-01T00:00:00Z"
    - {type: ElasticsearchIsReachable, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
  inProgressOperations:
    downscale: {}
    upscale: {}
    upgrade:
      lastUpdatedTime: "2026-01-01T00:00:00Z"
      nodes:
        - name: broken-es-data-0
          status: PENDING
          predicate: only_restart_healthy_node_if_green_or_yellow
          message: Cannot restart node because of failed predicate
---
apiVersion: kibana.k8s.elastic.co/v1
kind: Kibana
metadata: {name: healthy}
spec: {version: 9.1.0, count: 1, elasticsearchRef: {name: healthy}}
status:
  observedGeneration: 1
  health: green
  version: 9.1.0
  count: 1
  availableNodes: 1
  selector: common.k8s.elastic.co/type=kibana,kibana.k8s.elastic.co/name=healthy
  associationStatus: Established
  elasticsearchAssociationStatus: Established
---
apiVersion: kibana.k8s.elastic.co/v1
kind: Kibana
metadata: {name: broken}
spec: {version: 9.1.0, count: 1, elasticsearchRef: {name: broken}}
status:
  observedGeneration: 1
  health: red
  count: 1
  selector: common.k8s.elastic.co/type=kibana,kibana.k8s.elastic.co/name=broken
  associationStatus: Pending
  elasticsearchAssociationStatus: Pending
