# What `kubectl voltopo move` needs beside reader-role.yaml and journal-role.yaml. It comes close to
# cluster administration: whoever has it can read any volume and hold any pod off.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: voltopo-move
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get, create, patch, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, create, patch, delete]
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [get]
  - apiGroups: [""]
    resources: [events, pods/eviction]
    verbs: [create]
  # Optional: a controller that was refused a pod is woken at once, and not after its back-off.
  - apiGroups: [apps]
    resources: [statefulsets, replicasets, daemonsets]
    verbs: [get, patch]
  # Optional: a StatefulSet is made again with a template like its claims.
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [create, delete]
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [get]
  # Where an autoscaler would remove the node that the eviction has emptied.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  # Where Karpenter has to add a node.
  - apiGroups: [storage.k8s.io]
    resources: [csinodes]
    verbs: [get]
  # Where the new volume keeps a file system, a secret or a tag that its class would not give it.
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get, create, delete]
  # By snapshot.
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotclasses]
    verbs: [get, create, delete]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots]
    verbs: [get, create, patch, delete]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotcontents]
    verbs: [get, patch]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [get, create, delete]
  # By snapshot, of an in-tree disk.
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [create, delete]
  # By copy.
  - apiGroups: [""]
    resources: [limitranges]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  # Where CloudNativePG switches over first.
  - apiGroups: [postgresql.cnpg.io]
    resources: [clusters]
    verbs: [get]
  - apiGroups: [postgresql.cnpg.io]
    resources: [clusters/status]
    verbs: [patch]
  # Where the controller makes the moves. That takes none of the above.
  - apiGroups: [voltopo.dev]
    resources: [volumemoves]
    verbs: [get, list, watch, create, patch, delete]
