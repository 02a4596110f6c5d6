# The objects that voltopo judges, and nothing else: no secrets, no config maps, no logs, no writes.
#
#   kubectl apply -f reader-role.yaml
#   kubectl create clusterrolebinding voltopo-reader --clusterrole voltopo-reader --user NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: voltopo-reader
  labels:
    app.kubernetes.io/name: voltopo
rules:
  - apiGroups: [""]
    resources:
      - events
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - replicationcontrollers
      - resourcequotas
    verbs: [list, watch]
  - apiGroups: ["storage.k8s.io"]
    resources:
      - csidrivers
      - csinodes
      - csistoragecapacities
      - storageclasses
      - volumeattachments
      - volumeattributesclasses
    verbs: [list, watch]
  - apiGroups: ["apps"]
    resources:
      - daemonsets
      - deployments
      - replicasets
      - statefulsets
    verbs: [list, watch]
  - apiGroups: ["batch"]
    resources:
      - cronjobs
      - jobs
    verbs: [list, watch]
  - apiGroups: ["policy"]
    resources:
      - poddisruptionbudgets
    verbs: [list, watch]
  - apiGroups: ["karpenter.sh"]
    resources:
      - nodepools
    verbs: [list, watch]
  - apiGroups: ["voltopo.dev"]
    resources:
      - nodereports
    verbs: [list, watch]
  - apiGroups: ["snapshot.storage.k8s.io"]
    resources:
      - volumesnapshotclasses
      - volumesnapshotcontents
      - volumesnapshots
    verbs: [list, watch]
  - apiGroups: ["velero.io"]
    resources:
      - datadownloads
    verbs: [list, watch]
  - apiGroups: ["longhorn.io"]
    resources:
      - replicas
    verbs: [list, watch]
  - apiGroups: ["kubevirt.io"]
    resources:
      - virtualmachineinstances
    verbs: [list, watch]
