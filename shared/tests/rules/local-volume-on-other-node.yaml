- about: the machine came back under another name
  from: local-volume-node-deleted
  change:
    NodeReport/node-2: &holds
      status:
        <<: &fresh {heartbeat: "2026-12-26T11:55:00Z", heartbeatSeconds: 600}
        folders: [{path: /var/lib/volumes/data, state: HasData}]
  findings: [error local-volume-on-other-node PersistentVolume/pv-data disruptive]
  says: [spot-7, kubernetes.io/hostname=node-2]
- about: two nodes have such a folder
  from: local-volume-node-deleted
  change: {NodeReport/node-1: *holds, NodeReport/node-2: *holds}
  findings: &gone [error local-volume-node-gone PersistentVolume/pv-data manual]
- about: the folder is that node's own volume
  from: local-volume-node-deleted
  change:
    NodeReport/node-2: *holds
    PersistentVolume/own:
      spec:
        local: {path: /var/lib/volumes/data}
        nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-2]}]}]}}
  findings: *gone
- about: the folder is empty
  from: local-volume-node-deleted
  change: {NodeReport/node-2: {status: {<<: *fresh, folders: [{path: /var/lib/volumes/data, state: Empty}]}}}
  findings: *gone
