apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: voltopo-agent
  namespace: kube-system
  labels:
    app.kubernetes.io/name: voltopo-agent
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
    spec:
      serviceAccountName: voltopo-agent
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      # Virtual nodes have no host to look at.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate]}
                  - {key: type, operator: NotIn, values: [virtual-kubelet]}
      # The nodes that drivers avoid matter most.
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: voltopo-agent:0.1.0
          args: [--host-root=/host]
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
          resources:
            requests: {cpu: 5m, memory: 20Mi}
            limits: {cpu: 200m, memory: 64Mi}
          securityContext:
            # Only root may connect to a registration socket.
            runAsUser: 0
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: host
              mountPath: /host
              readOnly: true
              # Without it the pod would keep other pods' volumes mounted after the host let go.
              mountPropagation: HostToContainer
      volumes:
        # The root exists on every node, wherever its kubelet and its local volumes are.
        - name: host
          hostPath:
            path: /
            type: Directory
