# Written by hand: comments, anchors, merge keys, bare numbers, and none of the server's defaults.
---
---
apiVersion: v1
kind: Node
metadata:
  name: node-a
  labels: {kubernetes.io/hostname: node-a, topology.kubernetes.io/zone: zone-a}
status:
  capacity: &size {cpu: 4, memory: 17179869184, pods: 110}
  allocatable:
    <<: *size
    cpu: 3.5
---
# An empty document.
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: node-a}
spec:
  drivers:
    - {name: disk.example.com, nodeID: a, topologyKeys: [topology.kubernetes.io/zone]}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: disk.example.com}
spec:
  attachRequired: no
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast}
provisioner: disk.example.com
---
apiVersion: v1
kind: ConfigMap
metadata: {name: unrelated}
data:
  script: |
    ---
    echo "{[\"
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: spare}
spec:
  capacity: {storage: 1e9}
  accessModes: [ReadWriteOnce]
  csi: {driver: disk.example.com, volumeHandle: "007"}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec:
  storageClassName: fast
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
---
apiVersion: v1
kind: Pod
metadata:
  name: db-0
  labels: {app: db, backup: "yes", release: "1.10"}
spec:
  containers:
    - &app
      name: db
      image: db
      resources: {limits: {cpu: 0.5}}
    - <<: *app
      name: backup
  volumes:
    - name: data
      persistentVolumeClaim: {claimName: data}
...
