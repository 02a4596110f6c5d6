apiVersion: v1
items:
- metadata:
    creationTimestamp: "2026-12-25T11:57:46Z"
    labels:
      kubernetes.io/hostname: node-a
      topology.kubernetes.io/zone: zone-a
    name: node-a
    resourceVersion: "199"
    uid: f125c748-4e73-431f-94bf-cc89bbd3d5ba
  spec: {}
  status:
    allocatable:
      cpu: 3500m
      memory: "17179869184"
      pods: "110"
    capacity:
      cpu: "4"
      memory: "17179869184"
      pods: "110"
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
kind: NodeList
metadata:
  resourceVersion: "206"
---
apiVersion: v1
items: null
kind: EventList
metadata:
  resourceVersion: "206"
---
apiVersion: v1
items: null
kind: ReplicationControllerList
metadata:
  resourceVersion: "206"
---
apiVersion: v1
items: null
kind: ServiceList
metadata:
  resourceVersion: "206"
---
apiVersion: apps/v1
items: null
kind: DaemonSetList
metadata:
  resourceVersion: "206"
---
apiVersion: apps/v1
items: null
kind: DeploymentList
metadata:
  resourceVersion: "206"
---
apiVersion: apps/v1
items: null
kind: ReplicaSetList
metadata:
  resourceVersion: "206"
---
apiVersion: v1
items: null
kind: PodList
metadata:
  resourceVersion: "206"
---
apiVersion: v1
items: null
kind: EventList
metadata:
  resourceVersion: "206"
---
apiVersion: v1
items: null
kind: ReplicationControllerList
metadata:
  resourceVersion: "206"
---
apiVersion: v1
items:
- metadata:
    creationTimestamp: "2026-12-25T11:57:46Z"
    labels:
      component: apiserver
      provider: kubernetes
    name: kubernetes
    namespace: default
    resourceVersion: "197"
    uid: c8501515-6eb6-4563-a056-163a1c88f983
  spec:
    clusterIP: 10.96.0.1
    clusterIPs:
    - 10.96.0.1
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - name: https
      port: 443
      protocol: TCP
      targetPort: 21110
    sessionAffinity: None
    type: ClusterIP
  status:
    loadBalancer: {}
kind: ServiceList
metadata:
  resourceVersion: "206"
---
apiVersion: apps/v1
items: null
kind: DaemonSetList
metadata:
  resourceVersion: "206"
---
apiVersion: apps/v1
items: null
kind: DeploymentList
metadata:
  resourceVersion: "206"
---
apiVersion: apps/v1
items: null
kind: ReplicaSetList
metadata:
  resourceVersion: "206"
---
apiVersion: v1
items:
- metadata:
    creationTimestamp: "2026-12-25T11:57:47Z"
    generation: 1
    labels:
      app: db
      backup: "yes"
      release: "1.10"
    name: db-0
    namespace: default
    resourceVersion: "206"
    uid: c0dcfadb-1ad4-4a3b-bef5-5dca3a9302f5
  spec:
    containers:
    - image: db
      imagePullPolicy: Always
      name: db
      resources:
        limits:
          cpu: 500m
        requests:
          cpu: 500m
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    - image: db
      imagePullPolicy: Always
      name: backup
      resources:
        limits:
          cpu: 500m
        requests:
          cpu: 500m
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: data
      persistentVolumeClaim:
        claimName: data
  status:
    phase: Pending
    qosClass: Burstable
kind: PodList
metadata:
  resourceVersion: "206"
==== START logs for container db of pod default/db-0 ====
==== END logs for container db of pod default/db-0 ====
==== START logs for container backup of pod default/db-0 ====
==== END logs for container backup of pod default/db-0 ====
