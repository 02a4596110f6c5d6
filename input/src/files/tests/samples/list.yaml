apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T11:57:46Z"
    labels:
      kubernetes.io/hostname: node-a
      topology.kubernetes.io/zone: zone-a
    name: node-a
    resourceVersion: "199"
    uid: f125c748-4e73-431f-94bf-cc89bbd3d5ba
  spec: {}
  status:
    allocatable:
      cpu: 3500m
      memory: "17179869184"
      pods: "110"
    capacity:
      cpu: "4"
      memory: "17179869184"
      pods: "110"
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: storage.k8s.io/v1
  kind: CSINode
  metadata:
    creationTimestamp: "2026-12-25T11:57:46Z"
    name: node-a
    resourceVersion: "200"
    uid: 4807a8cb-1265-49f0-9b94-c0bcee4b7c68
  spec:
    drivers:
    - name: disk.example.com
      nodeID: a
      topologyKeys:
      - topology.kubernetes.io/zone
- apiVersion: storage.k8s.io/v1
  kind: CSIDriver
  metadata:
    creationTimestamp: "2026-12-25T11:57:46Z"
    name: disk.example.com
    resourceVersion: "201"
    uid: 81eb10e1-56c9-411c-96f9-b1cf8f08a5f9
  spec:
    attachRequired: false
    fsGroupPolicy: ReadWriteOnceWithFSType
    podInfoOnMount: false
    requiresRepublish: false
    seLinuxMount: false
    storageCapacity: false
    volumeLifecycleModes:
    - Persistent
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata:
    creationTimestamp: "2026-12-25T11:57:46Z"
    name: fast
    resourceVersion: "202"
    uid: 1a5d7580-452d-45d5-85e4-e988f6a0a389
  provisioner: disk.example.com
  reclaimPolicy: Delete
  volumeBindingMode: Immediate
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    creationTimestamp: "2026-12-25T11:57:47Z"
    finalizers:
    - kubernetes.io/pv-protection
    name: spare
    resourceVersion: "204"
    uid: 778320dc-844a-4819-89a7-7db37eb4cd93
  spec:
    accessModes:
    - ReadWriteOnce
    capacity:
      storage: 1G
    csi:
      driver: disk.example.com
      volumeHandle: "007"
    persistentVolumeReclaimPolicy: Retain
    volumeMode: Filesystem
  status:
    lastPhaseTransitionTime: "2026-12-25T11:57:47Z"
    phase: Pending
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    creationTimestamp: "2026-12-25T11:57:47Z"
    finalizers:
    - kubernetes.io/pvc-protection
    name: data
    namespace: default
    resourceVersion: "205"
    uid: e7b84943-6aa1-46eb-bf4a-1e5cdeeebc0c
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 10Gi
    storageClassName: fast
    volumeMode: Filesystem
  status:
    phase: Pending
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T11:57:47Z"
    generation: 1
    labels:
      app: db
      backup: "yes"
      release: "1.10"
    name: db-0
    namespace: default
    resourceVersion: "206"
    uid: c0dcfadb-1ad4-4a3b-bef5-5dca3a9302f5
  spec:
    containers:
    - image: db
      imagePullPolicy: Always
      name: db
      resources:
        limits:
          cpu: 500m
        requests:
          cpu: 500m
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    - image: db
      imagePullPolicy: Always
      name: backup
      resources:
        limits:
          cpu: 500m
        requests:
          cpu: 500m
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: data
      persistentVolumeClaim:
        claimName: data
  status:
    phase: Pending
    qosClass: Burstable
kind: List
metadata:
  resourceVersion: ""
