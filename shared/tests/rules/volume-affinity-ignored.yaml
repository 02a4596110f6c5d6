- about: the pod has already moved, so nobody knows where the data is
  from: affinity-by-match-fields
  change:
    Pod/app/db-0: {spec: {nodeName: node-2}}
  findings: [warning volume-affinity-ignored PersistentVolume/pv-data manual]
  says: ['"atRisk":true']
- about: the hostname label is used, not the name
  from: affinity-by-match-fields
  change:
    Node/node-1: {metadata: {labels: {kubernetes.io/hostname: 192.0.2.1}}}
  findings: [warning volume-affinity-ignored PersistentVolume/pv-data disruptive]
  says: [kubernetes.io/hostname=192.0.2.1]
- about: pinned by a label
  from: healthy-local-path
  findings: []
