{{- if .Values.controller.enabled }}
{{- $controller := .Values.controller }}
{{- $fixes := include "voltopo.fixes" . }}
{{- $moves := include "voltopo.moves" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "voltopo.metadata" (list . "voltopo-controller" "") | nindent 2 }}
rules:
  {{- (.Files.Get "files/reader-role.yaml" | fromYaml).rules | toYaml | nindent 2 }}
  {{- if or $controller.events $fixes }}
  - apiGroups: [""]
    resources: [events]
    verbs: [create{{ if $controller.events }}, patch{{ end }}]
  {{- end }}
  {{- if .Values.agent.enabled }}
  # For the annotation with each node's paths. The status is a resource of its own.
  - apiGroups: [voltopo.dev]
    resources: [nodereports]
    verbs: [patch]
  {{- end }}
  {{- if $fixes }}
  # A safe fix only patches.
  - apiGroups: [""]
    resources: [nodes, persistentvolumes]
    verbs: [get, patch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get, patch]
  {{- end }}
---
{{ include "voltopo.binding" (list . "ClusterRole" "voltopo-controller" "") }}

{{- if or $controller.events $fixes $moves .Values.agent.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "voltopo.metadata" (list . "voltopo-controller-lease" .Release.Namespace) | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [voltopo-controller]
    verbs: [get, update]
---
{{ include "voltopo.binding" (list . "Role" "voltopo-controller-lease" .Release.Namespace) }}
{{- end }}

{{- if $fixes }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "voltopo.metadata" (list . "voltopo-controller-claims" "") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, patch]
{{- range $controller.fixNamespaces | default (list "") }}
---
{{ include "voltopo.binding" (list $ "ClusterRole" "voltopo-controller-claims" .) }}
{{- end }}
{{- end }}

{{- if or $fixes $moves }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "voltopo.metadata" (list . "voltopo-controller-journal" $controller.journalNamespace) | nindent 2 }}
rules: {{- (.Files.Get "files/journal-role.yaml" | fromYaml).rules | toYaml | nindent 2 }}
---
{{ include "voltopo.binding" (list . "Role" "voltopo-controller-journal" $controller.journalNamespace) }}
---
# RBAC cannot tell the journal from the other ConfigMaps of its namespace, such as aws-auth.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- include "voltopo.metadata" (list . "voltopo-controller" "") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [configmaps]
        operations: [CREATE, UPDATE, DELETE]
  {{- include "voltopo.isController" . | nindent 2 }}
  variables:
    - name: metadata
      expression: "(request.operation == 'CREATE' ? object : oldObject).metadata"
  validations:
    - expression: >-
        variables.metadata.name.startsWith('voltopo-')
        && variables.metadata.?labels[?'voltopo.dev/journal'].hasValue()
      message: the controller may write only the ConfigMaps of its journal
      reason: Forbidden
    # A run of an administrator acts on no more than safe patches, or a move, in an entry with such a label.
    - expression: >-
        request.operation == 'DELETE'
        || object.metadata.?labels[?'voltopo.dev/by-controller'].hasValue()
        {{- if $moves }}
        || object.metadata.?labels[?'voltopo.dev/by-mover'].hasValue()
        {{- end }}
      message: the controller must label what it writes as its own
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- include "voltopo.metadata" (list . "voltopo-controller" "") | nindent 2 }}
spec:
  policyName: voltopo-controller
  validationActions: [Deny]
{{- end }}
{{- end }}
