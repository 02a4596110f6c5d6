- about: the zone's only node is cordoned
  from: selector-excludes-volume-zone
  change:
    Pod/app/db-0: {spec: {nodeSelector: null}}
    Node/user-1: {spec: {unschedulable: true}}
  findings: [error volume-nodes-excluded Pod/app/db-0 manual]
  says: [kubectl uncordon user-1]
- about: the zone's only node is full
  from: selector-excludes-volume-zone
  change: &full
    Pod/app/db-0: {spec: {nodeSelector: null}}
    Pod/app/batch: {spec: {nodeName: user-1, containers: [{resources: {requests: {cpu: "8"}}}]}, status: {phase: Running}}
  findings: [error volume-nodes-excluded Pod/app/db-0 manual]
  says: [less than 100m cpu is free]
- about: the scheduler is already making room there
  from: selector-excludes-volume-zone
  change:
    <<: *full
    Pod/app/db-0: {spec: {nodeSelector: null}, status: {nominatedNodeName: user-1}}
  findings: []
- about: the pod names a node that its volume does not reach
  from: selector-excludes-volume-zone
  change:
    Pod/app/db-0: {spec: {nodeName: general-1}}
  findings: [error volume-nodes-excluded Pod/app/db-0 manual]
  says: [It is assigned to general-1, eu-west-1b]
- about: the selector matches no node at all, so the volume is not to blame
  from: selector-excludes-volume-zone
  change:
    Pod/app/db-0: {spec: {nodeSelector: {pool: gpu}}}
  findings: []
- about: a gated pod waits on purpose
  from: selector-excludes-volume-zone
  change:
    Pod/app/db-0: {spec: {schedulingGates: [{name: queue}]}}
  findings: []
- about: the claim's chosen node was cordoned before a volume was made
  from: selected-node-deleted
  change:
    PersistentVolumeClaim/app/data: {metadata: {annotations: {volume.kubernetes.io/selected-node: node-a}}}
    Node/node-a: {spec: {unschedulable: true}}
  findings: [error volume-nodes-excluded Pod/app/db-0 manual]
  says: [choose the claim's node again]
