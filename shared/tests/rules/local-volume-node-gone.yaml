- about: with no pod, and pinned by a driver's own key
  from: capacity-unreported
  change:
    Pod/app/db-0: null
    PersistentVolume/lv:
      spec:
        csi: {driver: topolvm.io}
        nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.topolvm.io/node, operator: In, values: [older-1]}]}]}}
      status: {phase: Bound}
  findings: [warning local-volume-node-gone PersistentVolume/lv manual]
- about: a released volume on a node that is gone holds nothing that anyone wants
  from: local-volume-node-deleted
  change:
    Pod/app/db-0: null
    PersistentVolumeClaim/app/data: null
    PersistentVolume/pv-data: {status: {phase: Released}}
  findings: [warning volume-not-deleted PersistentVolume/pv-data manual]
  says: [which has left the cluster]
- about: a disk type is not the name of a node
  from: local-volume-node-deleted
  change:
    PersistentVolume/pv-data:
      spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: disktype, operator: In, values: [ssd]}]}]}}}
  findings: [error volume-has-no-node PersistentVolume/pv-data manual]
- about: a pod that has it mounted shows that the machine is there
  from: local-volume-node-deleted
  change:
    Pod/app/db-0: {spec: {nodeName: node-1}, status: {phase: Running}}
  findings: [warning cannot-reschedule Pod/app/db-0 manual]
- about: an operator can clone the instance again
  from: stuck/cnpg-replica-node-replaced
  findings: [error local-volume-node-gone PersistentVolume/pv-pg-3 manual, info scale-down-blocked Cluster/app/pg manual]
  says: ['pg-1 and pg-2 are ready', 'delete pvc/pg-3 pod/pg-3']
