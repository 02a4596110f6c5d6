- about: the running pod's folder is no mount
  from: healthy-beta-labels
  change:
    Pod/app/db-0: {metadata: {uid: u1}}
    NodeReport/node-a: &report
      status:
        <<: &fresh {heartbeat: "2026-12-26T11:55:00Z", heartbeatSeconds: 600}
        mounts: [{podUID: u1, volume: pv-data, state: NotMounted}]
  findings: [error volume-not-mounted Pod/app/db-0 manual]
  says: ['"atRisk":true']
- about: a pod that is starting has yet to mount
  from: healthy-beta-labels
  change:
    Pod/app/db-0: {metadata: {uid: u1}, status: {phase: Pending}}
    NodeReport/node-a: *report
  findings: []
- about: the folder is an earlier pod's
  from: healthy-beta-labels
  change: {NodeReport/node-a: *report}
  findings: []
- about: it is mounted
  from: healthy-beta-labels
  change:
    Pod/app/db-0: {metadata: {uid: u1}}
    NodeReport/node-a: {status: {<<: *fresh, mounts: [{podUID: u1, volume: pv-data, state: Mounted}]}}
  findings: []
