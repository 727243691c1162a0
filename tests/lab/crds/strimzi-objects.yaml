# A failure is the condition NotReady=True, except on a KafkaTopic, where it is Ready=False.
---
apiVersion: kafka.strimzi.io/v1
kind: Kafka
metadata:
  name: healthy
spec:
  kafka:
    version: 4.1.0
    listeners: [{name: plain, port: 9092, type: internal, tls: false}]
  entityOperator: {topicOperator: {}, userOperator: {}}
  cruiseControl: {}
status:
  observedGeneration: 1
  conditions:
    - {type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
  clusterId: bGFiLWhlYWx0aHktMDAwMQ
  kafkaVersion: 4.1.0
  kafkaMetadataVersion: 4.1-IV1
  operatorLastSuccessfulVersion: 0.51.0
  kafkaNodePools: [{name: brokers}, {name: controllers}]
  listeners:
    - name: plain
      bootstrapServers: healthy-kafka-bootstrap:9092
      addresses: [{host: healthy-kafka-bootstrap, port: 9092}]
---
apiVersion: kafka.strimzi.io/v1
kind: Kafka
metadata:
  name: broken
spec:
  kafka:
    version: 4.1.0
    listeners: [{name: plain, port: 9092, type: internal, tls: false}]
  entityOperator: {topicOperator: {}, userOperator: {}}
  cruiseControl: {}
status:
  observedGeneration: 1
  conditions:
    - type: NotReady
      status: "True"
      reason: TimeoutException
      message: "Pod broken-brokers-0 was not ready after 300000ms"
      lastTransitionTime: "2026-01-01T00:00:00Z"
  kafkaNodePools: [{name: brokers}, {name: controllers}]
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: healthy
  labels: {strimzi.io/cluster: healthy}
spec: {topicName: orders, partitions: 6, replicas: 3, config: {retention.ms: 604800000}}
status:
  observedGeneration: 1
  conditions:
    - {type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
  topicName: orders
  topicId: bGFiLW9yZGVycy0wMDAwMQ
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: broken
  labels: {strimzi.io/cluster: healthy}
spec: {topicName: payments, partitions: 2, replicas: 3}
status:
  observedGeneration: 1
  conditions:
    - type: Ready
      status: "False"
      reason: NotSupported
      message: "Decreasing partitions not supported"
      lastTransitionTime: "2026-01-01T00:00:00Z"
  topicName: payments
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: healthy
  labels: {strimzi.io/cluster: healthy}
spec:
  authentication: {type: scram-sha-512}
  authorization:
    type: simple
    acls: [{resource: {type: topic, name: orders}, operations: [Describe, Read]}]
status:
  observedGeneration: 1
  conditions:
    - {type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
  username: healthy
  secret: healthy
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: broken
  labels: {strimzi.io/cluster: healthy}
spec:
  authentication:
    type: scram-sha-512
    password: {valueFrom: {secretKeyRef: {name: missing, key: password}}}
status:
  observedGeneration: 1
  conditions:
    - type: NotReady
      status: "True"
      reason: InvalidResourceException
      message: "Secret missing, which should hold the password, does not exist"
      lastTransitionTime: "2026-01-01T00:00:00Z"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaConnect
metadata:
  name: healthy
  annotations: {strimzi.io/use-connector-resources: "true"}
spec:
  version: 4.1.0
  replicas: 2
  bootstrapServers: healthy-kafka-bootstrap:9092
  groupId: connect-healthy
  configStorageTopic: connect-healthy-configs
  offsetStorageTopic: connect-healthy-offsets
  statusStorageTopic: connect-healthy-status
status:
  observedGeneration: 1
  conditions:
    - {type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
  url: http://healthy-connect-api:8083
  replicas: 2
  labelSelector: strimzi.io/cluster=healthy,strimzi.io/kind=KafkaConnect
  connectorPlugins: [{class: org.apache.kafka.connect.file.FileStreamSinkConnector, type: sink, version: 4.1.0}]
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaConnect
metadata:
  name: broken
  annotations: {strimzi.io/use-connector-resources: "true"}
spec:
  version: 4.1.0
  replicas: 2
  bootstrapServers: broken-kafka-bootstrap:9092
  groupId: connect-broken
  configStorageTopic: connect-broken-configs
  offsetStorageTopic: connect-broken-offsets
  statusStorageTopic: connect-broken-status
status:
  observedGeneration: 1
  conditions:
    - type: NotReady
      status: "True"
      reason: TimeoutException
      message: "Pod broken-connect-0 was not ready after 300000ms"
      lastTransitionTime: "2026-01-01T00:00:00Z"
  url: http://broken-connect-api:8083
  replicas: 2
  labelSelector: strimzi.io/cluster=broken,strimzi.io/kind=KafkaConnect
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaConnector
metadata:
  name: healthy
  labels: {strimzi.io/cluster: healthy}
spec:
  class: org.apache.kafka.connect.file.FileStreamSinkConnector
  tasksMax: 1
  config: {topics: orders, file: /tmp/orders}
status:
  observedGeneration: 1
  conditions:
    - {type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
  tasksMax: 1
  topics: [orders]
  connectorStatus:
    name: healthy
    type: sink
    connector: {state: RUNNING, worker_id: "healthy-connect-0:8083"}
    tasks: [{id: 0, state: RUNNING, worker_id: "healthy-connect-0:8083"}]
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaConnector
metadata:
  name: broken
  labels: {strimzi.io/cluster: healthy}
spec:
  class: org.apache.kafka.connect.file.FileStreamSinkConnector
  tasksMax: 2
  autoRestart: {enabled: true, maxRestarts: 3}
  config: {topics: orders, file: /full/orders}
status:
  observedGeneration: 1
  conditions:
    - type: NotReady
      status: "True"
      reason: Throwable
      message: "The following tasks have failed: 1, see connectorStatus for more details."
      lastTransitionTime: "2026-01-01T00:00:00Z"
  tasksMax: 2
  topics: [orders]
  autoRestart: {count: 3, connectorName: broken, lastRestartTimestamp: "2026-01-01T00:00:00Z"}
  connectorStatus:
    name: broken
    type: sink
    # A connector keeps running when its tasks fail.
    connector: {state: RUNNING, worker_id: "healthy-connect-0:8083"}
    tasks:
      - {id: 0, state: RUNNING, worker_id: "healthy-connect-0:8083"}
      - id: 1
        state: FAILED
        worker_id: "healthy-connect-0:8083"
        trace: "org.apache.kafka.connect.errors.ConnectException: Cannot write /full/orders\nCaused by: java.io.IOException: No space left on device\n"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaMirrorMaker2
metadata:
  name: healthy
spec:
  version: 4.1.0
  replicas: 1
  target:
    alias: west
    bootstrapServers: healthy-kafka-bootstrap:9092
    groupId: mirror-healthy
    configStorageTopic: mirror-healthy-configs
    offsetStorageTopic: mirror-healthy-offsets
    statusStorageTopic: mirror-healthy-status
  mirrors:
    - source: {alias: east, bootstrapServers: "east-kafka-bootstrap:9092"}
      topicsPattern: orders
      sourceConnector: {tasksMax: 1}
status:
  observedGeneration: 1
  conditions:
    - {type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
  url: http://healthy-mirrormaker2-api:8083
  replicas: 1
  connectors:
    - name: east->west.MirrorSourceConnector
      type: source
      connector: {state: RUNNING, worker_id: "healthy-mirrormaker2-0:8083"}
      tasks: [{id: 0, state: RUNNING, worker_id: "healthy-mirrormaker2-0:8083"}]
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaMirrorMaker2
metadata:
  name: broken
spec:
  version: 4.1.0
  replicas: 1
  target:
    alias: west
    bootstrapServers: healthy-kafka-bootstrap:9092
    groupId: mirror-broken
    configStorageTopic: mirror-broken-configs
    offsetStorageTopic: mirror-broken-offsets
    statusStorageTopic: mirror-broken-status
  mirrors:
    - source: {alias: east, bootstrapServers: "east-kafka-bootstrap:9092"}
      topicsPattern: orders
      sourceConnector: {tasksMax: 1}
status:
  observedGeneration: 1
  conditions:
    - type: NotReady
      status: "True"
      reason: NoStackTraceThrowable
      message: "One or more connectors are in FAILED state"
      lastTransitionTime: "2026-01-01T00:00:00Z"
  url: http://broken-mirrormaker2-api:8083
  replicas: 1
  connectors:
    - name: east->west.MirrorSourceConnector
      type: source
      connector:
        state: FAILED
        worker_id: "broken-mirrormaker2-0:8083"
        trace: "org.apache.kafka.common.errors.TimeoutException: Timed out waiting for a node assignment\n"
      tasks: []
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaRebalance
metadata:
  name: proposed
  labels: {strimzi.io/cluster: healthy}
spec: {mode: full}
status:
  observedGeneration: 1
  conditions:
    - {type: ProposalReady, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
  sessionId: 00000000-0000-4000-8000-000000000001
  optimizationResult:
    afterBeforeLoadConfigMap: proposed
    dataToMoveMB: 2048
    numReplicaMovements: 18
    numLeaderMovements: 7
    intraBrokerDataToMoveMB: 0
    numIntraBrokerReplicaMovements: 0
    excludedTopics: []
    excludedBrokersForLeadership: []
    excludedBrokersForReplicaMove: []
    monitoredPartitionsPercentage: 100
    onDemandBalancednessScoreBefore: 71.5
    onDemandBalancednessScoreAfter: 93.25
    provisionStatus: RIGHT_SIZED
    provisionRecommendation: ""
    recentWindows: 3
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaRebalance
metadata:
  name: waiting
  labels: {strimzi.io/cluster: healthy}
spec: {mode: full}
status:
  observedGeneration: 1
  conditions:
    - {type: PendingProposal, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
  sessionId: 00000000-0000-4000-8000-000000000002
