{{- define "voltopo.image" -}}
{{- $tag := .Values.image.tag | default .Chart.AppVersion -}}
{{- /* A number in a values file is a float, and a long one would get an exponent. */ -}}
{{ printf "%s:%v" .Values.image.repository (kindIs "string" $tag | ternary $tag (int64 $tag)) | quote }}
{{- end }}

{{/* Takes the root and a program's name. */}}
{{- define "voltopo.labels" -}}
{{- $root := first . -}}
app.kubernetes.io/name: {{ last . }}
app.kubernetes.io/instance: {{ $root.Release.Name | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- end }}

{{/* The fields of a pod that both programs have. Takes the root and the program's values. */}}
{{- define "voltopo.pod" -}}
{{- $root := first . }}
{{- $own := last . -}}
enableServiceLinks: false
nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") ($own.nodeSelector | default dict) | toJson }}
{{- with $own.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- with $own.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- with $root.Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- end }}

{{/* Prints "true" if the controller makes fixes. */}}
{{- define "voltopo.fixes" -}}
{{- if and .Values.controller.enabled (eq (toString .Values.controller.fix) "safe") }}true{{ end }}
{{- end }}

{{/* Prints "true" if the controller carries out VolumeMoves. */}}
{{- define "voltopo.moves" -}}
{{- if and .Values.controller.enabled .Values.controller.moves }}true{{ end }}
{{- end }}

{{/* Has an admission policy judge the controller alone. Takes the root. */}}
{{- define "voltopo.isController" -}}
matchConditions:
  - name: is-the-controller
    expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:voltopo-controller'
{{- end }}

{{/* The controller's pod and container, but for their probes and arguments. Each takes the root. */}}
{{- define "voltopo.controllerPod" -}}
serviceAccountName: voltopo-controller
{{ include "voltopo.pod" (list . .Values.controller) }}
{{- with .Values.controller.affinity }}
affinity: {{ toJson . }}
{{- end }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  seccompProfile:
    type: RuntimeDefault
{{- end }}

{{- define "voltopo.controllerContainer" -}}
image: {{ include "voltopo.image" . }}
{{- with .Values.image.pullPolicy }}
imagePullPolicy: {{ . }}
{{- end }}
command: [/kubectl-voltopo]
resources: {{ toJson .Values.controller.resources }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{/* The metadata of one of the controller's objects. Takes the root, a name and a namespace or "". */}}
{{- define "voltopo.metadata" -}}
name: {{ index . 1 }}
{{- with last . }}
namespace: {{ quote . }}
{{- end }}
labels: {{- include "voltopo.labels" (list (first .) "voltopo-controller") | nindent 2 }}
{{- end }}

{{/* Gives the controller a role. Takes the root, the role's kind and name, and a namespace or "". */}}
{{- define "voltopo.binding" -}}
{{- $root := first . -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if last . }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
metadata: {{- include "voltopo.metadata" (list $root (index . 2) (last .)) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ index . 1 }}
  name: {{ index . 2 }}
subjects:
  - kind: ServiceAccount
    name: voltopo-controller
    namespace: {{ quote $root.Release.Namespace }}
{{- end }}

{{- define "voltopo.agentAffinity" -}}
nodeAffinity:
  requiredDuringSchedulingIgnoredDuringExecution:
    nodeSelectorTerms:
      - matchExpressions:
          - {key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate]}
          - {key: type, operator: NotIn, values: [virtual-kubelet]}
{{- end }}
