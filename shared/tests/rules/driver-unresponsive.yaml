- about: the driver died under a running pod
  from: healthy-beta-labels
  change:
    NodeReport/node-a: &dead
      status:
        <<: &fresh {heartbeat: "2026-12-26T11:55:00Z", heartbeatSeconds: 600, kubelet: {dir: /var/lib/kubelet, registryRead: true}}
        drivers: [{name: ebs.csi.aws.com, watched: true, endpoint: /csi.sock, health: Dead, error: connection refused}]
  findings: [warning driver-unresponsive Node/node-a manual]
  says: ["/csi.sock dead: connection refused", '"name":"db-0"']
- about: a pod waits on that node, and the plugin's pod can be restarted
  from: healthy-beta-labels
  change:
    NodeReport/node-a: *dead
    Pod/app/db-0: {status: {phase: Pending}}
    DaemonSet/kube-system/ebs:
      spec: {template: {spec: {containers: [{args: [--kubelet-registration-path=/plugins/ebs.csi.aws.com/csi.sock]}]}}}
    Pod/kube-system/ebs-x:
      metadata: {ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: ebs, controller: true}]}
      spec: {nodeName: node-a}
      status: {phase: Running}
  findings: [error driver-unresponsive Node/node-a disruptive]
- about: its socket is gone
  from: healthy-beta-labels
  change: {NodeReport/node-b: {status: *fresh}}
  findings: [warning driver-unresponsive Node/node-b manual]
  says: [finds no socket]
- about: a registry that could not be read is not an empty one
  from: healthy-beta-labels
  change: {NodeReport/node-b: {status: {<<: *fresh, kubelet: {error: permission denied}}}}
  findings: []
- about: it stopped seconds ago, as in any restart
  from: healthy-beta-labels
  change:
    NodeReport/node-a:
      status: {<<: *fresh, drivers: [{name: ebs.csi.aws.com, watched: true, health: Dead, since: "2026-12-26T11:59:50Z"}]}
  findings: []
- about: it answers
  from: healthy-beta-labels
  change:
    NodeReport/node-a: {status: {<<: *fresh, drivers: [{name: ebs.csi.aws.com, watched: true, health: Healthy}]}}
  findings: []
