{{- if include "voltopo.moves" . }}
{{ .Files.Get "files/volume-move-crd.yaml" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "voltopo.metadata" (list . "voltopo-controller-moves" "") | nindent 2 }}
rules:
  - apiGroups: [voltopo.dev]
    resources: [volumemoves]
    verbs: [get, list, patch, delete]
  - apiGroups: [voltopo.dev]
    resources: [volumemoves/status]
    verbs: [patch]
  # No policy can guard another, so it may change only those that have the name of a hold.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get, create]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [patch, delete]
    resourceNames:
      {{- range until 100 }}
      - voltopo-move-hold-{{ . }}
      {{- end }}
  # The policy voltopo-controller-moves narrows the rest.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [get, create, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, create, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [events, pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [limitranges]
    verbs: [list]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, patch]
  - apiGroups: [apps]
    resources: [statefulsets, replicasets, daemonsets]
    verbs: [get, patch]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes]
    verbs: [get]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, volumeattachments]
    verbs: [get, create, delete]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotclasses]
    verbs: [get, create, delete]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots]
    verbs: [get, create, patch, delete]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotcontents]
    verbs: [get, patch]
  - apiGroups: [postgresql.cnpg.io]
    resources: [clusters]
    verbs: [get]
  - apiGroups: [postgresql.cnpg.io]
    resources: [clusters/status]
    verbs: [patch]
---
{{ include "voltopo.binding" (list . "ClusterRole" "voltopo-controller-moves" "") }}
---
# A stop that lost its controller and its rights at the wrong moment would hold a pod for good.
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "voltopo.metadata" (list . "voltopo-wind-down" .Release.Namespace) | nindent 2 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  template:
    spec:
      {{- include "voltopo.controllerPod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: wind-down
          {{- include "voltopo.controllerContainer" . | nindent 10 }}
          args: [serve, --wind-down]
{{- else if .Capabilities.APIVersions.Has "voltopo.dev/v1alpha1/VolumeMove" }}
{{- range (lookup "voltopo.dev/v1alpha1" "VolumeMove" "" "").items }}
{{- if has "voltopo.dev/moves" (.metadata.finalizers | default list) }}
{{- fail (printf "volumemove/%s is under way. Let it end or delete it, and then turn moves off" .metadata.name) }}
{{- end }}
{{- end }}
{{- end }}
