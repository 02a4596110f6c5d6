- about: a chart's default folder on k0s
  from: assigned-to-driverless-node
  change:
    NodeReport/gpu-1:
      status:
        <<: &k0s {heartbeat: "2026-12-26T11:55:00Z", heartbeatSeconds: 600, kubelet: {dir: /var/lib/k0s/kubelet, registryRead: true}}
        drivers: [&stray {name: driver.longhorn.io, kubeletDir: /var/lib/kubelet, registrar: Healthy, health: Healthy}]
  findings: [error kubelet-dir-mismatch Node/gpu-1 manual]
  says: [registers under /var/lib/kubelet, watches /var/lib/k0s/kubelet]
- about: the plugin also registers in the right folder
  from: assigned-to-driverless-node
  change:
    Pod/app/db-0: null
    NodeReport/node-1: {status: {<<: *k0s, drivers: [*stray, {name: driver.longhorn.io, watched: true, health: Healthy}]}}
  findings: []
- about: a dead socket from before the folder was corrected
  from: healthy-local-path
  change:
    NodeReport/node-1: {status: {<<: *k0s, drivers: [{<<: *stray, registrar: Dead, health: Dead}]}}
  findings: []
