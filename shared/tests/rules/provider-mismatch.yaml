- about: a dedicated server with neither providerID nor label
  from: class-omits-location
  change:
    Pod/kube-system/hcloud-csi-controller-1: null
    Node/metal-1: {}
    NodeReport/metal-1: &metal
      status:
        <<: &fresh {heartbeat: "2026-12-26T11:55:00Z", heartbeatSeconds: 600}
        machine: {vendor: ASUS, hardware: Metal}
  findings: [warning provider-mismatch Node/metal-1 manual]
  says: [instance.hetzner.cloud/provided-by=robot]
- about: a cloud providerID on bare metal
  from: class-omits-location
  change: {Pod/kube-system/hcloud-csi-controller-1: null, NodeReport/cloud-1: *metal}
  findings: [warning provider-mismatch Node/cloud-1 manual]
- about: the dedicated server is labelled
  from: class-omits-location
  change:
    Pod/kube-system/hcloud-csi-controller-1: null
    Node/metal-1: {metadata: {labels: {instance.hetzner.cloud/is-root-server: "true"}}}
    NodeReport/metal-1: *metal
  findings: []
- about: bare metal in a cloud that rents it
  from: healthy-beta-labels
  change: {NodeReport/node-a: *metal}
  findings: []
- about: bare metal in a cluster of its own
  from: healthy-local-path
  change: {NodeReport/node-1: *metal}
  findings: []
