- about: with no pod
  from: selected-node-deleted
  change: {Pod/app/db-0: null}
  findings: [error selected-node-gone PersistentVolumeClaim/app/data safe]
- about: nodes that may not be listed are not gone
  from: selected-node-deleted
  unread: [Node]
  findings: []
- about: a claim on its way to a good node is not judged healthy either
  from: selected-node-deleted
  change:
    PersistentVolumeClaim/app/data: {metadata: {annotations: {volume.kubernetes.io/selected-node: node-a}}}
  findings: []
  says: [waits for ebs.csi.aws.com to make a volume]
