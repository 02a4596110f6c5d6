- about: with no pod yet
  from: retained-volume-remembers-old-claim
  change: {Pod/app/db-0: null}
  findings: [warning stale-claim-ref PersistentVolume/share disruptive]
- about: the claim finds the volume by class and not by name
  from: retained-volume-remembers-old-claim
  change:
    PersistentVolumeClaim/app/data: {spec: {volumeName: null}}
  findings: [error stale-claim-ref PersistentVolume/share disruptive]
- about: under policy Delete the UID is not dropped
  from: retained-volume-remembers-old-claim
  change:
    PersistentVolume/share: {spec: {persistentVolumeReclaimPolicy: Delete}}
  findings: [error stale-claim-ref PersistentVolume/share manual]
  says: ['"atRisk":true']
- about: nor while a provisioner holds the volume for deletion
  from: retained-volume-remembers-old-claim
  change:
    PersistentVolume/share: {metadata: {finalizers: [external-provisioner.volume.kubernetes.io/finalizer]}}
  findings: [error stale-claim-ref PersistentVolume/share manual]
- about: a released retained volume that nobody asks for
  from: retained-volume-remembers-old-claim
  change: {Pod/app/db-0: null, PersistentVolumeClaim/app/data: null}
  findings: []
- about: a claim whose class provisions gets a new volume
  from: healthy-idle
  change:
    PersistentVolume/old:
      spec: {storageClassName: gp3, capacity: {storage: 10Gi}, accessModes: [ReadWriteOnce], claimRef: {namespace: app, name: later, uid: earlier}}
      status: {phase: Released}
  findings: [info volume-has-no-node PersistentVolume/pv-parked manual]
