- about: a fix restricted the class before nbg1 had a node
  from: hetzner-robot-node
  change: &idle
    Pod/app/db-0: null
    PersistentVolumeClaim/app/data: null
    StorageClass/hcloud-volumes:
      metadata: {annotations: {voltopo.dev/restricted: csi.hetzner.cloud/location}}
      allowedTopologies: &fsn1 [{matchLabelExpressions: [{key: csi.hetzner.cloud/location, values: [fsn1]}]}]
  findings: [warning class-excludes-new-nodes StorageClass/hcloud-volumes safe]
  says: [cloud-2, '"values":["fsn1","nbg1"]']
- about: its owner restricted it on purpose
  from: hetzner-robot-node
  change: {<<: *idle, StorageClass/hcloud-volumes: {allowedTopologies: *fsn1}}
  findings: []
