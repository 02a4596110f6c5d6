- about: a stale report's dead driver is evidence for nothing
  from: healthy-beta-labels
  change:
    NodeReport/node-a:
      status:
        heartbeat: "2026-12-26T11:29:00Z"
        heartbeatSeconds: 600
        drivers: [{name: ebs.csi.aws.com, watched: true, health: Dead}]
  findings: [info agent-report-stale NodeReport/node-a manual]
- about: two beats are missed
  from: healthy-beta-labels
  change:
    NodeReport/node-a: {status: {heartbeat: "2026-12-26T11:31:00Z", heartbeatSeconds: 600}}
  findings: []
