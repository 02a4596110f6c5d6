{{- if (.Values.roles).enabled }}
{{- $labels := include "voltopo.labels" (list . "voltopo") }}
{{- $reading := (.Files.Get "files/reader-role.yaml" | fromYaml).rules }}
{{- $watching := dict "apiGroups" (list "voltopo.dev") "resources" (list "volumemoves") "verbs" (list "get" "list" "watch") }}
{{- range $name, $file := dict "read" "" "fix" "files/fix-role.yaml" "move" "files/move-role.yaml" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: voltopo:{{ $name }}
  labels: {{- $labels | nindent 4 }}
rules:
  {{- append $reading $watching | toYaml | nindent 2 }}
  {{- with $file }}
  {{- ($.Files.Get . | fromYaml).rules | toYaml | nindent 2 }}
  {{- end }}
{{- end }}
---
# To be bound in the journal's namespace alone.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: voltopo:journal
  labels: {{- $labels | nindent 4 }}
rules: {{- (.Files.Get "files/journal-role.yaml" | fromYaml).rules | toYaml | nindent 2 }}
{{- end }}
