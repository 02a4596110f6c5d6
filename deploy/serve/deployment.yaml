# `kubectl voltopo serve` in the cluster. It only reads. Set the image to where you pushed it.
#
#   kubectl apply -f deploy/reader-role.yaml -f deploy/serve/deployment.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: voltopo-serve
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: voltopo-serve, name: voltopo-serve}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: voltopo-serve}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: voltopo-reader}
subjects:
  - {kind: ServiceAccount, namespace: voltopo-serve, name: voltopo-serve}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: voltopo-serve, name: voltopo-serve}
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: voltopo-serve}
  template:
    metadata:
      labels: {app.kubernetes.io/name: voltopo-serve}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9737"
    spec:
      serviceAccountName: voltopo-serve
      nodeSelector: {kubernetes.io/os: linux}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: serve
          image: voltopo-agent:0.1.0
          command: [/kubectl-voltopo, serve, "--listen=:9737"]
          ports:
            - {name: metrics, containerPort: 9737}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
          # Memory grows with the cluster, so it has no limit here.
          resources:
            requests: {cpu: 20m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  namespace: voltopo-serve
  name: voltopo-serve
  labels: {app.kubernetes.io/name: voltopo-serve}
spec:
  selector: {app.kubernetes.io/name: voltopo-serve}
  ports:
    - {name: metrics, port: 9737, targetPort: metrics}
