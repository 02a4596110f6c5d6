- about: three disks in one of three zones
  from: lifecycle/replicas-in-one-zone
  findings: [info replicas-in-one-zone StatefulSet/app/pg manual]
- about: its template asks for that zone
  from: lifecycle/replicas-in-one-zone
  change: {StatefulSet/app/pg: {spec: {template: {spec: {nodeSelector: {topology.kubernetes.io/zone: eu-west-1a}}}}}}
  findings: []
- about: the other zones are for other pods
  from: lifecycle/replicas-in-one-zone
  change:
    Node/node-b1: &dedicated {spec: {taints: [{key: gpu, effect: NoSchedule}]}}
    Node/node-b2: *dedicated
    Node/node-c1: *dedicated
    Node/node-c2: *dedicated
  findings: []
