# The cluster behind --demo: five Hetzner Cloud servers in two locations and one dedicated server.
# Its present is 2026-03-02T12:00:00Z.
apiVersion: v1
kind: List
items:

# Nodes

- &node
  apiVersion: v1
  kind: Node
  metadata:
    name: fsn1-a
    labels:
      <<: &fsn1
        csi.hetzner.cloud/location: fsn1
        instance.hetzner.cloud/provided-by: cloud
        topology.kubernetes.io/region: fsn1
        topology.kubernetes.io/zone: fsn1-dc14
      kubernetes.io/hostname: fsn1-a
  spec: {providerID: "hcloud://101"}
  status:
    allocatable: {cpu: "8", memory: 16Gi, pods: "110"}
    conditions: &ready [{type: Ready, status: "True"}]
    nodeInfo: &kubelet {kubeletVersion: v1.34.3}
- <<: *node
  metadata: {name: fsn1-b, labels: {<<: *fsn1, kubernetes.io/hostname: fsn1-b}}
  spec: {providerID: "hcloud://102"}
- <<: *node
  metadata: {name: fsn1-c, labels: {<<: *fsn1, kubernetes.io/hostname: fsn1-c}}
  spec:
    providerID: "hcloud://105"
    taints:
    - {key: node.kubernetes.io/unreachable, effect: NoSchedule}
    - {key: node.kubernetes.io/unreachable, effect: NoExecute}
  status:
    allocatable: {cpu: "8", memory: 16Gi, pods: "110"}
    conditions: [{type: Ready, status: Unknown, reason: NodeStatusUnknown, lastTransitionTime: "2026-03-02T11:46:00Z"}]
    nodeInfo: *kubelet
- <<: *node
  metadata:
    name: nbg1-a
    labels:
      <<: &nbg1
        csi.hetzner.cloud/location: nbg1
        instance.hetzner.cloud/provided-by: cloud
        topology.kubernetes.io/region: nbg1
        topology.kubernetes.io/zone: nbg1-dc3
      kubernetes.io/hostname: nbg1-a
  spec: {providerID: "hcloud://103"}
- <<: *node
  metadata: {name: nbg1-b, labels: {<<: *nbg1, kubernetes.io/hostname: nbg1-b}}
  spec: {providerID: "hcloud://104"}
- <<: *node
  metadata:
    name: robot-1
    labels:
      instance.hetzner.cloud/provided-by: robot
      kubernetes.io/hostname: robot-1
      topology.kubernetes.io/region: fsn1
      topology.kubernetes.io/zone: fsn1-dc14
  spec: {providerID: "hrobot://2001"}
  status: {allocatable: {cpu: "64", memory: 256Gi, pods: "110"}, conditions: *ready, nodeInfo: *kubelet}

# The driver runs everywhere but on the dedicated server.

- &csinode
  apiVersion: storage.k8s.io/v1
  kind: CSINode
  metadata: {name: fsn1-a}
  spec:
    drivers: [{name: csi.hetzner.cloud, topologyKeys: [csi.hetzner.cloud/location], allocatable: {count: 16}}]
- {<<: *csinode, metadata: {name: fsn1-b}}
- {<<: *csinode, metadata: {name: fsn1-c}}
- {<<: *csinode, metadata: {name: nbg1-a}}
- {<<: *csinode, metadata: {name: nbg1-b}}
- {<<: *csinode, metadata: {name: robot-1}, spec: {}}
- {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: csi.hetzner.cloud}, spec: {attachRequired: true}}
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: hcloud-csi-node, namespace: kube-system}
  spec:
    template:
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions: [{key: instance.hetzner.cloud/provided-by, operator: NotIn, values: [robot]}]
        containers:
        - name: registrar
          image: registry.k8s.io/sig-storage/csi-node-driver-registrar:v2.15.0
          args: [--kubelet-registration-path=/var/lib/kubelet/plugins/csi.hetzner.cloud/socket]

- &class
  apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata: {name: hcloud-volumes, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
  provisioner: csi.hetzner.cloud
  volumeBindingMode: WaitForFirstConsumer
  allowVolumeExpansion: true
- {<<: *class, metadata: {name: hcloud-fast}, volumeBindingMode: Immediate}
- {<<: *class, metadata: {name: local-path}, provisioner: rancher.io/local-path, allowVolumeExpansion: false}

# shop: a database whose new replica's claim was sent to the dedicated server.

- &statefulset
  apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: postgres, namespace: shop}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: postgres}}
      spec: {containers: &containers [{name: main, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}
    volumeClaimTemplates:
    - metadata: {name: data}
      spec: &standard {accessModes: [ReadWriteOnce], resources: {requests: {storage: 50Gi}}, storageClassName: hcloud-volumes}
- &pod
  apiVersion: v1
  kind: Pod
  metadata: &postgres
    name: postgres-0
    uid: postgres-0
    namespace: shop
    labels: {app: postgres}
    creationTimestamp: "2026-02-11T08:00:00Z"
    ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: postgres, controller: true}]
  spec: {nodeName: fsn1-a, containers: *containers, volumes: [{name: data, persistentVolumeClaim: {claimName: data-postgres-0}}]}
  status: {phase: Running, conditions: *ready}
- &claim
  apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data-postgres-0, namespace: shop, annotations: &bound {pv.kubernetes.io/bind-completed: "yes"}}
  spec: {<<: *standard, volumeName: pvc-4f1c9a}
  status: {phase: Bound}
- &volume
  apiVersion: v1
  kind: PersistentVolume
  metadata: {name: pvc-4f1c9a}
  spec: &disk
    accessModes: [ReadWriteOnce]
    capacity: {storage: 50Gi}
    storageClassName: hcloud-volumes
    persistentVolumeReclaimPolicy: Delete
    claimRef: {namespace: shop, name: data-postgres-0}
    csi: {driver: csi.hetzner.cloud, volumeHandle: "7001"}
    nodeAffinity:
      required: {nodeSelectorTerms: [{matchExpressions: [{key: csi.hetzner.cloud/location, operator: In, values: [fsn1]}]}]}
  status: {phase: Bound}
- <<: *pod
  metadata: {<<: *postgres, name: postgres-1, uid: postgres-1, creationTimestamp: "2026-03-02T08:50:00Z"}
  spec: {containers: *containers, volumes: [{name: data, persistentVolumeClaim: {claimName: data-postgres-1}}]}
  status: &pending {phase: Pending}
- <<: *claim
  metadata: {name: data-postgres-1, namespace: shop, annotations: {volume.kubernetes.io/selected-node: robot-1}}
  spec: *standard
  status: *pending

# shop: a healthy web tier, whose scratch space keeps the autoscaler off its nodes.

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, namespace: shop}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: web}}
      spec: &web-spec {containers: *containers, volumes: [{name: cache, emptyDir: {}}]}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: web-6d5f, namespace: shop, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, controller: true}]}
  spec: {replicas: 2}
- <<: *pod
  metadata: &web
    name: web-6d5f-k2x8n
    namespace: shop
    labels: {app: web}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-6d5f, controller: true}]
  spec: {<<: *web-spec, nodeName: fsn1-b}
- {<<: *pod, metadata: {<<: *web, name: web-6d5f-q7w4z}, spec: {<<: *web-spec, nodeName: nbg1-b}}

# queue: an Immediate class put both volumes in nbg1, and the replicas must be in different locations.

- <<: *statefulset
  metadata: {name: nats, namespace: queue}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: nats}}
      spec: &nats-spec
        containers: *containers
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: topology.kubernetes.io/region, labelSelector: {matchLabels: {app: nats}}}
    volumeClaimTemplates:
    - {metadata: {name: data}, spec: &fast {<<: *standard, storageClassName: hcloud-fast}}
- <<: *pod
  metadata: &nats
    name: nats-0
    uid: nats-0
    namespace: queue
    labels: {app: nats}
    creationTimestamp: "2026-03-02T11:18:00Z"
    ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: nats, controller: true}]
  spec: {<<: *nats-spec, nodeName: nbg1-a, volumes: [{name: data, persistentVolumeClaim: {claimName: data-nats-0}}]}
- <<: *pod
  metadata: {<<: *nats, name: nats-1, uid: nats-1}
  spec: {<<: *nats-spec, volumes: [{name: data, persistentVolumeClaim: {claimName: data-nats-1}}]}
  status:
    phase: Pending
    conditions:
    - type: PodScheduled
      status: "False"
      reason: Unschedulable
      message: "0/6 nodes are available: 1 node(s) had untolerated taint(s), 2 node(s) didn't match pod anti-affinity rules, 3 node(s) didn't match PersistentVolume's node affinity."
- {<<: *claim, metadata: {name: data-nats-0, namespace: queue, annotations: *bound}, spec: {<<: *fast, volumeName: pvc-82be07}}
- {<<: *claim, metadata: {name: data-nats-1, namespace: queue, annotations: *bound}, spec: {<<: *fast, volumeName: pvc-93d5e2}}
- <<: *volume
  metadata: {name: pvc-82be07}
  spec: &fast-disk
    <<: *disk
    storageClassName: hcloud-fast
    claimRef: {namespace: queue, name: data-nats-0}
    csi: {driver: csi.hetzner.cloud, volumeHandle: "7002"}
    nodeAffinity:
      required: {nodeSelectorTerms: [{matchExpressions: [{key: csi.hetzner.cloud/location, operator: In, values: [nbg1]}]}]}
- <<: *volume
  metadata: {name: pvc-93d5e2}
  spec: {<<: *fast-disk, claimRef: {namespace: queue, name: data-nats-1}, csi: {driver: csi.hetzner.cloud, volumeHandle: "7003"}}

# monitoring: an old volume wants the beta zone label, which the upgraded nodes no longer have.

- <<: *pod
  metadata:
    name: prometheus-0
    namespace: monitoring
    creationTimestamp: "2026-03-02T11:43:00Z"
    ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: prometheus, controller: true}]
  spec: {containers: *containers, volumes: [{name: data, persistentVolumeClaim: {claimName: data-prometheus-0}}]}
  status: *pending
- &single
  <<: *statefulset
  metadata: {name: prometheus, namespace: monitoring}
  spec: {template: {spec: {containers: *containers}}, volumeClaimTemplates: [{metadata: {name: data}, spec: *standard}]}
- {<<: *claim, metadata: {name: data-prometheus-0, namespace: monitoring, annotations: *bound}, spec: {<<: *standard, volumeName: pvc-0a77c3}}
- <<: *volume
  metadata: {name: pvc-0a77c3}
  spec:
    <<: *disk
    claimRef: {namespace: monitoring, name: data-prometheus-0}
    csi: {driver: csi.hetzner.cloud, volumeHandle: "5120"}
    nodeAffinity:
      required: {nodeSelectorTerms: [{matchExpressions: [{key: failure-domain.beta.kubernetes.io/zone, operator: In, values: [nbg1-dc3]}]}]}

# cache: its node has died, so the pod cannot stop and its volume stays attached.

- {<<: *single, metadata: {name: redis, namespace: cache}}
- <<: *pod
  metadata:
    name: redis-0
    namespace: cache
    creationTimestamp: "2026-02-11T08:00:00Z"
    deletionTimestamp: "2026-03-02T11:51:30Z"
    ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: redis, controller: true}]
  spec: {nodeName: fsn1-c, containers: *containers, volumes: [{name: data, persistentVolumeClaim: {claimName: data-redis-0}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "False"}]}
- {<<: *claim, metadata: {name: data-redis-0, namespace: cache, annotations: *bound}, spec: {<<: *standard, volumeName: pvc-d7e410}}
- <<: *volume
  metadata: {name: pvc-d7e410}
  spec: {<<: *disk, claimRef: {namespace: cache, name: data-redis-0}, csi: {driver: csi.hetzner.cloud, volumeHandle: "7004"}}

# wiki: the volume is attached, and its file system is damaged.

- {<<: *single, metadata: {name: mysql, namespace: wiki}}
- <<: *pod
  metadata:
    name: mysql-0
    namespace: wiki
    creationTimestamp: "2026-03-02T11:51:00Z"
    ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: mysql, controller: true}]
  spec: {nodeName: fsn1-b, containers: *containers, volumes: [{name: data, persistentVolumeClaim: {claimName: data-mysql-0}}]}
  status:
    phase: Pending
    conditions:
    - {type: PodScheduled, status: "True", lastTransitionTime: "2026-03-02T11:51:00Z"}
    - {type: PodReadyToStartContainers, status: "False", lastTransitionTime: "2026-03-02T11:51:00Z"}
    containerStatuses: [{name: main, state: {waiting: {reason: ContainerCreating}}}]
- {<<: *claim, metadata: {name: data-mysql-0, namespace: wiki, annotations: *bound}, spec: {<<: *standard, volumeName: pvc-e29f64}}
- <<: *volume
  metadata: {name: pvc-e29f64}
  spec: {<<: *disk, claimRef: {namespace: wiki, name: data-mysql-0}, csi: {driver: csi.hetzner.cloud, volumeHandle: "7005"}}
- apiVersion: v1
  kind: Event
  metadata: {name: mysql-0.18a3c2, namespace: wiki}
  involvedObject: {kind: Pod, namespace: wiki, name: mysql-0}
  type: Warning
  reason: FailedMount
  count: 11
  firstTimestamp: "2026-03-02T11:51:20Z"
  lastTimestamp: "2026-03-02T11:59:10Z"
  message: >-
    MountVolume.SetUp failed for volume "pvc-e29f64" : rpc error: code = Internal desc = failed to publish volume:
    'fsck' found errors on device /dev/disk/by-id/scsi-0HC_Volume_7005 but could not correct them

# stream: every broker is in one zone. One disk is nearly full, and another is on its way to nbg1.

- <<: *statefulset
  metadata: {name: kafka, namespace: stream}
  spec:
    replicas: 3
    template: {metadata: {labels: {app: kafka}}, spec: {containers: *containers}}
    volumeClaimTemplates: [{metadata: {name: data}, spec: *standard}]
- <<: *pod
  metadata: &kafka
    name: kafka-0
    uid: kafka-0
    namespace: stream
    labels: {app: kafka}
    ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: kafka, controller: true}]
  spec: {nodeName: fsn1-a, containers: *containers, volumes: [{name: data, persistentVolumeClaim: {claimName: data-kafka-0}}]}
- <<: *pod
  metadata: {<<: *kafka, name: kafka-1, uid: kafka-1}
  spec: {nodeName: fsn1-b, containers: *containers, volumes: [{name: data, persistentVolumeClaim: {claimName: data-kafka-1}}]}
- <<: *pod
  metadata: {<<: *kafka, name: kafka-2, uid: kafka-2}
  spec: {nodeName: fsn1-a, containers: *containers, volumes: [{name: data, persistentVolumeClaim: {claimName: data-kafka-2}}]}
- {<<: *claim, metadata: {name: data-kafka-0, namespace: stream, annotations: *bound}, spec: {<<: *standard, volumeName: pvc-a10b55}}
- {<<: *claim, metadata: {name: data-kafka-1, namespace: stream, annotations: *bound}, spec: {<<: *standard, volumeName: pvc-a21c66}}
- {<<: *claim, metadata: {name: data-kafka-2, namespace: stream, annotations: *bound}, spec: {<<: *standard, volumeName: pvc-a32d77}}
- <<: *volume
  metadata: {name: pvc-a10b55}
  spec: {<<: *disk, claimRef: {namespace: stream, name: data-kafka-0}, csi: {driver: csi.hetzner.cloud, volumeHandle: "7006"}}
- <<: *volume
  metadata: {name: pvc-a21c66}
  spec: {<<: *disk, claimRef: {namespace: stream, name: data-kafka-1}, csi: {driver: csi.hetzner.cloud, volumeHandle: "7007"}}
- <<: *volume
  metadata: {name: pvc-a32d77}
  spec: {<<: *disk, claimRef: {namespace: stream, name: data-kafka-2}, csi: {driver: csi.hetzner.cloud, volumeHandle: "7008"}}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: voltopo-20260302-115800-4be1c7
    namespace: kube-system
    labels: {voltopo.dev/journal: open, voltopo.dev/run: 20260302-115800-4be1c7}
    annotations:
      voltopo.dev/progress: >-
        {"at": "2026-03-02T11:59:55Z", "claims": [{"namespace": "stream", "name": "data-kafka-2", "stage": "Warming",
        "bytes": 19327352832, "bytesLeft": 12884901888, "bytesPerSecond": 167772160}]}

# search: healthy, on the dedicated server's own disk.

- <<: *single
  metadata: {name: index, namespace: search}
  spec:
    template: {spec: {containers: *containers}}
    volumeClaimTemplates: [{metadata: {name: data}, spec: &local {<<: *standard, storageClassName: local-path}}]
- <<: *pod
  metadata: {name: index-0, namespace: search, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: index, controller: true}]}
  spec: {nodeName: robot-1, containers: *containers, volumes: [{name: data, persistentVolumeClaim: {claimName: data-index-0}}]}
- {<<: *claim, metadata: {name: data-index-0, namespace: search, annotations: *bound}, spec: {<<: *local, volumeName: pvc-c61b58}}
- <<: *volume
  metadata: {name: pvc-c61b58}
  spec:
    <<: *disk
    storageClassName: local-path
    claimRef: {namespace: search, name: data-index-0}
    csi: null
    local: {path: /var/lib/local-path/pvc-c61b58}
    nodeAffinity:
      required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [robot-1]}]}]}

- &attachment
  apiVersion: storage.k8s.io/v1
  kind: VolumeAttachment
  metadata: {name: csi-4f1c9a}
  spec: {attacher: csi.hetzner.cloud, nodeName: fsn1-a, source: {persistentVolumeName: pvc-4f1c9a}}
  status: {attached: true}
- <<: *attachment
  metadata: {name: csi-82be07}
  spec: {attacher: csi.hetzner.cloud, nodeName: nbg1-a, source: {persistentVolumeName: pvc-82be07}}
- <<: *attachment
  metadata: {name: csi-d7e410}
  spec: {attacher: csi.hetzner.cloud, nodeName: fsn1-c, source: {persistentVolumeName: pvc-d7e410}}
- <<: *attachment
  metadata: {name: csi-e29f64}
  spec: {attacher: csi.hetzner.cloud, nodeName: fsn1-b, source: {persistentVolumeName: pvc-e29f64}}
- <<: *attachment
  metadata: {name: csi-a10b55}
  spec: {attacher: csi.hetzner.cloud, nodeName: fsn1-a, source: {persistentVolumeName: pvc-a10b55}}
- <<: *attachment
  metadata: {name: csi-a21c66}
  spec: {attacher: csi.hetzner.cloud, nodeName: fsn1-b, source: {persistentVolumeName: pvc-a21c66}}
- <<: *attachment
  metadata: {name: csi-a32d77}
  spec: {attacher: csi.hetzner.cloud, nodeName: fsn1-a, source: {persistentVolumeName: pvc-a32d77}}

# The agents' reports. That of fsn1-c is from before the node died.

- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: voltopo-agent, namespace: kube-system}}
- &report
  apiVersion: voltopo.dev/v1alpha1
  kind: NodeReport
  metadata: {name: nbg1-b}
  status: &healthy
    heartbeat: "2026-03-02T11:59:00Z"
    heartbeatSeconds: 120
    agentVersion: 0.1.0
    summary: {provider: hetzner-cloud, drivers: 1/1}
    machine: {vendor: Hetzner, product: vServer, hardware: Virtual, providerByDmi: hetzner-cloud, providerByID: hetzner-cloud}
    kubelet: {dir: /var/lib/kubelet, foundBy: Process, registryRead: true}
    drivers:
    - name: csi.hetzner.cloud
      socket: /var/lib/kubelet/plugins_registry/csi.hetzner.cloud-reg.sock
      kubeletDir: /var/lib/kubelet
      watched: true
      registrar: Healthy
      endpoint: /var/lib/kubelet/plugins/csi.hetzner.cloud/socket
      health: Healthy
      version: 2.18.0
- <<: *report
  metadata: {name: fsn1-a}
  status:
    <<: *healthy
    mounts:
    - {podUID: postgres-0, volume: pvc-4f1c9a, state: Mounted, usage: {usedBytes: 22548578304, availableBytes: 31138512896}}
    - {podUID: kafka-0, volume: pvc-a10b55, state: Mounted, usage: {usedBytes: 36507222016, availableBytes: 17179869184}}
    - {podUID: kafka-2, volume: pvc-a32d77, state: Mounted, usage: {usedBytes: 32212254720, availableBytes: 21474836480}}
- <<: *report
  metadata: {name: fsn1-b}
  status:
    <<: *healthy
    mounts:
    - {podUID: kafka-1, volume: pvc-a21c66, state: Mounted, usage: {usedBytes: 52613349376, availableBytes: 1073741824}}
- {<<: *report, metadata: {name: fsn1-c}, status: {<<: *healthy, heartbeat: "2026-03-02T11:44:00Z"}}
- <<: *report
  metadata: {name: nbg1-a}
  status:
    <<: *healthy
    mounts:
    - {podUID: nats-0, volume: pvc-82be07, state: Mounted, usage: {usedBytes: 6442450944, availableBytes: 47244640256}}
- <<: *report
  metadata: {name: robot-1}
  status:
    <<: *healthy
    summary: {provider: hetzner-robot, drivers: 0/0}
    machine: {vendor: Dell Inc., product: PowerEdge R6515, hardware: Metal, providerByID: hetzner-robot}
    drivers: []
    folders: [{path: /var/lib/local-path/pvc-c61b58, state: HasData}]
