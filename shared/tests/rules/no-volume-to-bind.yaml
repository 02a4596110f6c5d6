- about: the nearest static volume is too small
  from: healthy-not-about-volumes
  change: &static
    Pod/app/db-0: {spec: {containers: [{}]}}
    StorageClass/gp3: {provisioner: kubernetes.io/no-provisioner}
    PersistentVolume/block: {spec: {storageClassName: gp3, capacity: {storage: 5Gi}, volumeMode: Block, accessModes: [ReadWriteOnce]}}
    PersistentVolume/small: {spec: {storageClassName: gp3, capacity: {storage: 5Gi}, accessModes: [ReadWriteOnce]}}
  findings: [error no-volume-to-bind PersistentVolumeClaim/app/data manual]
  says: ["pv/small, has 5Gi, and the claim wants 10Gi"]
- about: a volume fits
  from: healthy-not-about-volumes
  change:
    <<: *static
    PersistentVolume/large: {spec: {storageClassName: gp3, capacity: {storage: 20Gi}, accessModes: [ReadWriteOnce]}}
  findings: []
- about: a CSI provisioner refuses a selector
  from: healthy-not-about-volumes
  change:
    Pod/app/db-0: {spec: {containers: [{}]}}
    PersistentVolumeClaim/app/data: {spec: {selector: {matchLabels: {tier: gold}}}}
  findings: [error no-volume-to-bind PersistentVolumeClaim/app/data manual]
  says: [It has a selector]
- about: the named volume belongs to another claim
  from: retained-volume-remembers-old-claim
  change:
    PersistentVolume/share: {spec: {claimRef: {name: other}}, status: {phase: Bound}}
  findings: [error no-volume-to-bind PersistentVolumeClaim/app/data manual]
  says: [belongs to pvc/other -n app, whatever pv/share holds is intact]
- about: the controller binds a named volume that no node reaches
  from: retained-volume-remembers-old-claim
  change:
    PersistentVolume/share:
      spec:
        claimRef: null
        nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: rack, operator: In, values: [r9]}]}]}}
      status: {phase: Available}
  findings: [error no-volume-to-bind PersistentVolumeClaim/app/data manual]
  says: ["which it will get, and which no node reaches", add a node that reaches the volume]
