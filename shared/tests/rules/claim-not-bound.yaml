- about: an Immediate claim that its provisioner leaves alone
  from: healthy-nfs-immediate
  change:
    PersistentVolumeClaim/app/new: {spec: {storageClassName: nfs}, status: {phase: Pending}}
    Pod/app/web-3: &pod {spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: new}}]}}
  findings: [error claim-not-bound PersistentVolumeClaim/app/new manual]
- about: the provisioner turns down a claim on a good node
  from: selected-node-deleted
  change:
    PersistentVolumeClaim/app/data: {metadata: {annotations: {volume.kubernetes.io/selected-node: node-a}}}
    Event/app/quota:
      involvedObject: {kind: PersistentVolumeClaim, namespace: app, name: data}
      reason: ProvisioningFailed
      message: VolumeLimitExceeded
  findings: [error claim-not-bound PersistentVolumeClaim/app/data manual]
  says: ["event ProvisioningFailed: VolumeLimitExceeded"]
- about: manifests that were never applied
  from: healthy-nfs-immediate
  change:
    PersistentVolumeClaim/app/new: {spec: {storageClassName: nfs}}
    Pod/app/web-3: *pod
  findings: []
