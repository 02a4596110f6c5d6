{{- if .Values.agent.enabled }}
{{- $agent := .Values.agent }}
{{- /* The CRD is no part of crds/, which Helm would neither upgrade nor remove. */}}
{{- range list "crd" "admission-policy" "rbac" }}
{{- $namespace := printf " namespace: %s\n" (quote $.Release.Namespace) }}
{{ $.Files.Get (printf "files/%s.yaml" .) | replace " namespace: kube-system\n" $namespace }}
---
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: voltopo-agent
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "voltopo.labels" (list . "voltopo-agent") | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: voltopo-agent
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: voltopo-agent
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9847"
        {{- range $key, $value := $agent.podAnnotations }}
        {{ quote $key }}: {{ quote $value }}
        {{- end }}
    spec:
      serviceAccountName: voltopo-agent
      {{- include "voltopo.pod" (list . $agent) | nindent 6 }}
      affinity: {{ mergeOverwrite (include "voltopo.agentAffinity" . | fromYaml) ($agent.affinity | default dict) | toJson }}
      containers:
        - name: agent
          image: {{ include "voltopo.image" . }}
          {{- with .Values.image.pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          args:
            - --host-root=/host
            {{- with $agent.kubeletDir }}
            - {{ printf "--kubelet-dir=%s" . | quote }}
            {{- end }}
            {{- with $agent.nodeInfoDrivers }}
            - --node-info={{ join "," . }}
            {{- end }}
            {{- range $agent.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: metrics
              containerPort: 9847
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources: {{ toJson $agent.resources }}
          securityContext:
            runAsUser: 0
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
            {{- with $agent.seLinuxType }}
            seLinuxOptions:
              type: {{ quote . }}
            {{- end }}
          volumeMounts:
            - name: host
              mountPath: /host
              readOnly: true
              mountPropagation: HostToContainer
      volumes:
        - name: host
          hostPath:
            path: /
            type: Directory
{{- end }}
