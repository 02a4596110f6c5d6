# What `kubectl voltopo fix` and `undo` need beside reader-role.yaml and journal-role.yaml, for
# every fix that there is. Whoever has it can change any workload, and so run anything.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: voltopo-fix
rules:
  - apiGroups: [""]
    resources: [events, pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [nodes, replicationcontrollers]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, patch, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [get, create, patch, delete]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get, create, patch, delete]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [get, patch]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots]
    verbs: [get, delete]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets]
    verbs: [get, patch]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, create, patch, delete]
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [get]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get, patch, delete]
  # Whether a node that is said to be off still renews its Lease.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get]
