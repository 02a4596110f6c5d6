- about: an injected volume is not listed
  from: safe-to-evict-with-space
  change:
    Pod/app/web-1: {metadata: {annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: cache}}}
  findings: [warning safe-to-evict-mismatch ReplicaSet/app/web disruptive]
  says: [misses tmp]
- about: a volume in memory needs no listing
  from: safe-to-evict-with-space
  change:
    Pod/app/web-1: {spec: {volumes: [{name: cache, emptyDir: {}}, {name: tmp, emptyDir: {medium: Memory}}]}}
  findings: []
- about: the autoscaler is told to pass over local storage
  from: safe-to-evict-with-space
  change:
    Pod/kube-system/autoscaler:
      spec: {nodeName: node-a, containers: [{image: cluster-autoscaler, command: [./run, --skip-nodes-with-local-storage=false]}]}
  findings: []
