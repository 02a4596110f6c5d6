- about: a driver without topology has no key to restrict by
  from: assigned-to-driverless-node
  change:
    Pod/app/db-0: null
    Node/gpu-1: {spec: {taints: null}}
    StorageClass/longhorn: {volumeBindingMode: WaitForFirstConsumer}
  findings: [warning class-allows-driverless-nodes StorageClass/longhorn manual]
- about: a node that lost its driver keeps the driver's label, so the class cannot tell it apart
  from: hetzner-robot-node
  change:
    Pod/app/db-0: null
    PersistentVolumeClaim/app/data: null
    Node/robot-1: {metadata: {labels: {csi.hetzner.cloud/location: fsn1}}}
  findings: [warning class-allows-driverless-nodes StorageClass/hcloud-volumes manual]
- about: a Windows node in a cluster whose driver is for Linux
  from: hetzner-robot-node
  change:
    Pod/app/db-0: null
    PersistentVolumeClaim/app/data: null
    Node/robot-1: {metadata: {labels: {kubernetes.io/os: windows}}}
  findings: []
- about: capacity tracking keeps claims off the node
  from: capacity-unreported
  change: {Pod/app/db-0: null, CSINode/new-1: {spec: {drivers: null}}}
  findings: []
