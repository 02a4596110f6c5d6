- about: a container says so
  from: lifecycle/volume-full-crash-loop
  beside: scale-down-blocked
  findings: [error volume-full PersistentVolumeClaim/app/data-prometheus-0 manual]
  says: [24Gi]
- about: its volume is larger than it asked for
  from: lifecycle/volume-full-crash-loop
  beside: scale-down-blocked
  change: {PersistentVolumeClaim/app/data-prometheus-0: {spec: {resources: {requests: {storage: 1Gi}}}}}
  findings:
  - error volume-full PersistentVolumeClaim/app/data-prometheus-0 manual
  - info claim-template-outdated StatefulSet/app/prometheus disruptive
  says: [24Gi]
- about: nearly all bytes are used
  from: healthy-beta-labels
  change:
    Pod/app/db-0: {metadata: {uid: u1}}
    NodeReport/node-a:
      status:
        heartbeat: "2026-12-26T11:55:00Z"
        heartbeatSeconds: 600
        mounts: [{podUID: u1, volume: pv-data, state: Mounted, usage: {usedBytes: 930000000, availableBytes: 70000000}}]
  findings: [warning volume-full PersistentVolumeClaim/app/data manual]
  says: [93%]
- about: all inodes are used
  from: healthy-beta-labels
  change:
    Pod/app/db-0: {metadata: {uid: u1}}
    NodeReport/node-a:
      status:
        heartbeat: "2026-12-26T11:55:00Z"
        heartbeatSeconds: 600
        mounts: [{podUID: u1, volume: pv-data, state: Mounted, usage: {usedBytes: 1000, availableBytes: 999999000, inodesUsed: 65536}}]
  findings: [error volume-full PersistentVolumeClaim/app/data manual]
  says: [100% of inodes]
- about: it has room
  from: healthy-beta-labels
  change:
    Pod/app/db-0: {metadata: {uid: u1}}
    NodeReport/node-a:
      status:
        heartbeat: "2026-12-26T11:55:00Z"
        heartbeatSeconds: 600
        mounts: [{podUID: u1, volume: pv-data, state: Mounted, usage: {usedBytes: 880000000, availableBytes: 120000000}}]
  findings: []
- about: a probe says so
  from: healthy-beta-labels
  change:
    Pod/app/db-0:
      spec: {containers: [{name: main, volumeMounts: [{name: v0, mountPath: /data}]}]}
      status: {conditions: [{type: Ready, status: "False"}]}
    Event/app/e:
      involvedObject: {kind: Pod, namespace: app, name: db-0}
      reason: Unhealthy
      lastTimestamp: "2026-12-26T11:59:00Z"
      message: "Readiness probe failed: cannot write the log: No space left on device"
  findings: [error volume-full PersistentVolumeClaim/app/data manual]
- about: the probe passes again
  from: healthy-beta-labels
  change:
    Pod/app/db-0:
      spec: {containers: [{name: main, volumeMounts: [{name: v0, mountPath: /data}]}]}
      status: {conditions: [{type: Ready, status: "True"}]}
    Event/app/e:
      involvedObject: {kind: Pod, namespace: app, name: db-0}
      reason: Unhealthy
      lastTimestamp: "2026-12-26T11:59:00Z"
      message: "Readiness probe failed: cannot write the log: No space left on device"
  findings: []
