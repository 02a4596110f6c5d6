- about: a zone that has no node is no typo, and Karpenter could add one
  from: class-zone-typo
  change:
    Pod/app/db-0: null
    StorageClass/zonal:
      allowedTopologies: [{matchLabelExpressions: [{key: topology.ebs.csi.aws.com/zone, values: [eu-west-1c]}]}]
    NodePool/general: {}
  findings: [warning class-matches-no-node StorageClass/zonal manual]
  says: [NodePool general could add]
- about: one of its zones has a node
  from: class-zone-typo
  change:
    StorageClass/zonal:
      allowedTopologies: [{matchLabelExpressions: [{key: topology.ebs.csi.aws.com/zone, values: [eu-west-1a, eu-west-1z]}]}]
  findings: []
