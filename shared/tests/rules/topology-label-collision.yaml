- about: the wrong label keeps the driver from registering, and the volume from its node
  from: selector-excludes-volume-zone
  change:
    Pod/app/db-0: {spec: {nodeSelector: null}}
    Node/user-1: {metadata: {labels: {topology.ebs.csi.aws.com/zone: eu-west-1c}}}
    CSINode/user-1: {spec: {drivers: null}}
    StorageClass/gp3: null
    NodeReport/user-1: &report
      status:
        heartbeat: "2026-12-26T11:55:00Z"
        heartbeatSeconds: 600
        drivers: [{name: ebs.csi.aws.com, watched: true, health: Healthy, node: {topology: {topology.ebs.csi.aws.com/zone: eu-west-1b}}}]
  findings: [error topology-label-collision Node/user-1 manual]
  says: [eu-west-1b, eu-west-1c, refuses to register]
- about: the label was changed after the driver registered
  from: healthy-beta-labels
  change: {NodeReport/node-a: *report}
  findings: [warning topology-label-collision Node/node-a manual]
- about: they agree
  from: healthy-beta-labels
  change: {NodeReport/node-b: *report}
  findings: []
