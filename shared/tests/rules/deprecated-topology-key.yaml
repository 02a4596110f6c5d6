- about: the pod runs on the last node that has the beta labels
  from: beta-key-in-affinity
  change:
    Node/node-2:
      metadata:
        labels:
          failure-domain.beta.kubernetes.io/region: westeurope
          failure-domain.beta.kubernetes.io/zone: westeurope-1
          topology.kubernetes.io/zone: westeurope-1
    Pod/app/db-0: {spec: {nodeName: node-2}, status: {phase: Running}}
  findings: [warning deprecated-topology-key PersistentVolume/pv-data safe]
- about: before 1.29 a volume's beta labels are not translated either
  from: healthy-beta-labels
  version: "1.28"
  findings: [warning deprecated-topology-key PersistentVolume/pv-data safe]
  says: ['"failure-domain.beta.kubernetes.io/zone":null']
- about: before 1.27 the server refuses the renaming
  from: beta-key-in-affinity
  version: "1.26"
  findings: [error deprecated-topology-key PersistentVolume/pv-data manual]
- about: under either key, no node is in that zone
  from: beta-key-in-affinity
  change: {Node/node-1: null}
  findings: [error volume-has-no-node PersistentVolume/pv-data manual]
- about: only a tainted node lacks the beta labels
  from: beta-key-in-affinity
  change:
    Node/node-1: {spec: {taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]}}
    Node/node-2: {metadata: {labels: {failure-domain.beta.kubernetes.io/region: westeurope, failure-domain.beta.kubernetes.io/zone: westeurope-1}}}
  findings: []
