{{- if .Values.serviceMonitor.enabled }}
{{- if .Values.agent.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: voltopo-agent
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "voltopo.labels" (list . "voltopo-agent") | nindent 4 }}
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: voltopo-agent
  ports:
    - {name: metrics, port: 9847, targetPort: metrics}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: voltopo
  namespace: {{ quote .Release.Namespace }}
  labels: {{ include "voltopo.labels" (list . "voltopo") | fromYaml | merge (dict) .Values.serviceMonitor.labels | toJson }}
spec:
  selector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [voltopo-agent, voltopo-controller]}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
      # Or `namespace` would be that of voltopo's own pod.
      honorLabels: true
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
{{- end }}

{{- if .Values.prometheusRule.enabled }}
{{- if not .Values.controller.enabled }}
{{- fail "prometheusRule.enabled needs controller.enabled, whose metrics the rules read" }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: voltopo
  namespace: {{ quote .Release.Namespace }}
  labels: {{ include "voltopo.labels" (list . "voltopo") | fromYaml | merge (dict) .Values.prometheusRule.labels | toJson }}
{{- $docs := printf "runbook_url: %s/" (trimSuffix "/" .Values.prometheusRule.docsURL) }}
spec: {{- .Files.Get "files/alerts.rules" | replace "runbook_url: docs/" $docs | fromYaml | toYaml | nindent 2 }}
{{- end }}

{{- if .Values.grafanaDashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: voltopo-grafana
  namespace: {{ quote .Release.Namespace }}
  labels: {{ include "voltopo.labels" (list . "voltopo") | fromYaml | merge (dict) .Values.grafanaDashboard.labels | toJson }}
data:
  voltopo.json: {{ .Files.Get "files/grafana.json" | toJson }}
{{- end }}
