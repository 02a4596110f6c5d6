- about: a volume that a run has deleted is no lost volume
  from: healthy-regional-disk
  change:
    ConfigMap/kube-system/voltopo-20261226-115959-4f2a: &volume
      metadata:
        labels: {voltopo.dev/run: 20261226-115959-4f2a}
        annotations: {voltopo.dev/replacing: PersistentVolume/pv-data}
    PersistentVolume/pv-data: null
    PersistentVolumeClaim/app/data: {status: {phase: Lost}}
    Pod/app/db-0: {spec: {nodeName: null}, status: {phase: Pending}}
  findings: [error repair-half-made PersistentVolume/pv-data manual]
  says: [fix --resume, undo 20261226-115959-4f2a, '"blocks":[{"kind":"Pod"']
- about: the deletion never arrived, or the volume is back
  from: healthy-regional-disk
  change:
    ConfigMap/kube-system/voltopo-20261226-115959-4f2a: *volume
  findings: []
- about: volumes that could not be read are not missing
  from: healthy-regional-disk
  change:
    ConfigMap/kube-system/voltopo-20261226-115959-4f2a: *volume
  unread: [PersistentVolume]
  findings: []
- about: a class that a run has deleted is no mistyped class
  from: selected-node-deleted
  change:
    ConfigMap/kube-system/voltopo-20261226-115959-4f2a:
      metadata:
        labels: {voltopo.dev/run: 20261226-115959-4f2a}
        annotations: {voltopo.dev/replacing: StorageClass/fast}
    PersistentVolumeClaim/app/data: {spec: {storageClassName: fast}}
  findings: [error repair-half-made StorageClass/fast manual]
  says: ['"blocks":[{"kind":"Pod"']
- about: a move that has not ended
  from: healthy-regional-disk
  change:
    ConfigMap/kube-system/voltopo-20261226-115959-4f2a:
      metadata:
        labels: {voltopo.dev/run: 20261226-115959-4f2a}
        annotations: {voltopo.dev/moving: app/data}
  findings: [error repair-half-made PersistentVolumeClaim/app/data manual]
  says: [move --resume -n app, holds its pods off]
- about: a move that is alive is progress, although its pod has no node
  from: last-node-left-the-zone
  change:
    ConfigMap/kube-system/voltopo-20261226-115959-4f2a:
      metadata:
        labels: {voltopo.dev/run: 20261226-115959-4f2a}
        annotations: {voltopo.dev/moving: 'app/logs,data', voltopo.dev/heard: '2026-12-26T11:59:40Z'}
  findings: []
- about: a dead move whose hold has lapsed has stopped nothing
  from: healthy-regional-disk
  change:
    ConfigMap/kube-system/voltopo-20261226-115959-4f2a:
      metadata:
        labels: {voltopo.dev/run: 20261226-115959-4f2a}
        annotations:
          voltopo.dev/moving: app/data
          voltopo.dev/heard: '2020-01-01T00:00:00Z'
          voltopo.dev/held-until: '2020-01-01T00:01:50Z'
  findings: [warning repair-half-made PersistentVolumeClaim/app/data manual]
  says: [move --resume -n app, has lapsed]
