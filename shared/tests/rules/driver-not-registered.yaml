- about: the driver runs on the pod's node, and cannot describe it
  from: assigned-to-driverless-node
  change:
    NodeReport/gpu-1:
      status:
        <<: &fresh {heartbeat: "2026-12-26T11:55:00Z", heartbeatSeconds: 600, kubelet: {registryRead: true}}
        drivers: [{name: driver.longhorn.io, watched: true, health: Healthy, nodeError: no metadata}]
  findings: [error driver-not-registered Node/gpu-1 manual]
  says: [no metadata]
- about: a dead socket that an uninstalled driver left behind
  from: healthy-local-path
  change:
    NodeReport/node-1: {status: {<<: *fresh, drivers: [{name: nfs.csi.k8s.io, watched: true, health: Dead}]}}
  findings: []
- about: without the agent the question stays open
  from: assigned-to-driverless-node
  findings: [error pod-on-driverless-node Node/gpu-1 manual]
  says: [the node agent would show]
