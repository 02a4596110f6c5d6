{{- if .Values.controller.enabled }}
{{- $controller := .Values.controller }}
{{- $metadata := include "voltopo.metadata" (list . "voltopo-controller" .Release.Namespace) }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- $metadata | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- $metadata | nindent 2 }}
spec:
  replicas: {{ $controller.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: voltopo-controller
  template:
    metadata:
      labels:
        app.kubernetes.io/name: voltopo-controller
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9737"
        {{- range $key, $value := $controller.podAnnotations }}
        {{ quote $key }}: {{ quote $value }}
        {{- end }}
    spec:
      {{- include "voltopo.controllerPod" . | nindent 6 }}
      # The loss of a node is when it is needed most.
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: voltopo-controller
      containers:
        - name: controller
          {{- include "voltopo.controllerContainer" . | nindent 10 }}
          args:
            - serve
            - "--listen=:9737"
            - --grace={{ $controller.grace }}
            - --lease-namespace={{ .Release.Namespace }}
            - --journal-namespace={{ $controller.journalNamespace }}
            {{- with $controller.ignore }}
            - --ignore={{ join "," . }}
            {{- end }}
            {{- if $controller.events }}
            - --events
            {{- end }}
            {{- if .Values.agent.enabled }}
            - --tell-agents
            {{- end }}
            {{- if include "voltopo.fixes" . }}
            - --fix=safe
            - --max-changes-per-hour={{ int $controller.maxChangesPerHour }}
            {{- with $controller.fixRules }}
            - --fix-rule={{ join "," . }}
            {{- end }}
            {{- with $controller.fixNamespaces }}
            - --fix-namespace={{ join "," . }}
            {{- end }}
            {{- end }}
            {{- if $controller.moves }}
            - {{ printf "--moves=%s" (include "voltopo.image" . | trimAll "\"") | quote }}
            {{- end }}
            {{- range $controller.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: 9737
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata: {{- $metadata | nindent 2 }}
spec:
  selector:
    app.kubernetes.io/name: voltopo-controller
  ports:
    - {name: metrics, port: 9737, targetPort: metrics}
{{- end }}
