- about: scratch space on disk
  from: safe-to-evict-with-space
  change:
    Pod/app/web-1: {metadata: {annotations: null}}
  findings: [info scale-down-blocked ReplicaSet/app/web disruptive]
  says: ['"onlyWhenNamed":true', node-a]
- about: a custom controller
  from: safe-to-evict-with-space
  change:
    Pod/app/web-1:
      metadata: {annotations: null, ownerReferences: [{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, name: pg, controller: true}]}
  findings: [info scale-down-blocked Cluster/app/pg manual]
- about: the pod is marked safe to evict
  from: safe-to-evict-with-space
  change:
    Pod/app/web-1:
      metadata:
        annotations:
          cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
          cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: null
  findings: []
- about: a claim is not local storage, even for a local volume
  from: healthy-local-path
  change:
    Pod/app/db-0: {metadata: {ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]}}
  findings: []
