{{- if include "voltopo.moves" . }}
{{- $metadata := include "voltopo.metadata" (list . "voltopo-controller-moves" "") }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- $metadata | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods, persistentvolumes], operations: [CREATE, DELETE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/exec], operations: [CONNECT]}
      - {apiGroups: [apps], apiVersions: [v1], resources: ["*"], operations: [UPDATE]}
      - {apiGroups: [storage.k8s.io], apiVersions: [v1], resources: ["*"], operations: [CREATE, DELETE]}
      - {apiGroups: [snapshot.storage.k8s.io], apiVersions: ["*"], resources: ["*"], operations: ["*"]}
      {{- if not (include "voltopo.fixes" .) }}
      - {apiGroups: [""], apiVersions: [v1], resources: [nodes, persistentvolumeclaims], operations: [UPDATE]}
      {{- end }}
  {{- include "voltopo.isController" . | nindent 2 }}
  variables:
    - {name: resource, expression: request.resource.resource}
    - {name: new, expression: dyn(object)}
    - {name: old, expression: dyn(oldObject)}
    - {name: creates, expression: "request.operation == 'CREATE' ? variables.resource : ''"}
    - name: isTheUsers
      expression: request.resource.group == 'apps' || variables.resource in ['nodes', 'persistentvolumeclaims']
    - name: name
      expression: >-
        variables.resource == 'volumesnapshotcontents' ? variables.old.spec.volumeSnapshotRef.name : request.name
  validations:
    - expression: variables.isTheUsers || variables.name.startsWith('voltopo-move-')
      message: the controller may do this only to what a move makes for its own use
    - expression: >-
        !variables.isTheUsers || variables.new.spec == variables.old.spec
        && variables.new.metadata.?labels == variables.old.metadata.?labels
      message: the controller may change neither the spec nor the labels of this object
    - expression: >-
        variables.creates != 'pods' || [variables.new.spec].all(pod,
          pod.?automountServiceAccountToken == optional.of(false)
          && pod.?serviceAccountName.orValue('default') == 'default'
          && !pod.?hostNetwork.orValue(false) && !pod.?hostPID.orValue(false) && !pod.?hostIPC.orValue(false)
          && !has(pod.initContainers)
          && pod.?volumes.orValue([]).all(it, has(it.emptyDir) || has(it.persistentVolumeClaim))
          && pod.containers.all(it,
            it.image == {{ include "voltopo.image" . }}
            && !it.?securityContext.?privileged.orValue(false)
            && !it.?securityContext.?capabilities.?add.hasValue()
            && !has(it.ports) && !has(it.envFrom) && it.?env.orValue([]).all(variable, !has(variable.valueFrom))))
      message: a helper has the chart's image, and no privileges, token, secret or part of its node
    - expression: >-
        variables.creates != 'persistentvolumes' || has(variables.new.spec.csi)
        && !has(variables.new.spec.csi.volumeAttributes)
        && variables.new.spec.persistentVolumeReclaimPolicy == 'Retain'
      message: the controller may make only the retained CSI twin of an in-tree disk
    - expression: >-
        variables.creates == ''
        || variables.new.metadata.?annotations.orValue({}).all(key, !key.endsWith('/is-default-class'))
      message: the controller may make no default class
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- $metadata | nindent 2 }}
spec:
  policyName: voltopo-controller-moves
  validationActions: [Deny]
{{- end }}
