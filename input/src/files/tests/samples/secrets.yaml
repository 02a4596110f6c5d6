# Wherever "hunter2" or 31337 stands, a cluster may hold a secret.
- kind: Secret
  metadata: {name: hunter2}
  stringData: {password: hunter2}
- kind: ConfigMap
  metadata: {name: hunter2}
  data: {password: hunter2}
- kind: Pod
  metadata: &metadata
    name: kept
    annotations:
      example.com/token: hunter2
      kubectl.kubernetes.io/last-applied-configuration: '{"password": "hunter2"}'
    managedFields: [{manager: hunter2}]
  spec: &spec
    imagePullSecrets: [{name: hunter2}]
    containers: &containers
      - name: main
        image: hunter2
        command: [sh, -c, run --password hunter2]
        args: [--token=hunter2, --min-replica-count=$(PASSWORD)]
        env: [{name: PASSWORD, value: hunter2}]
        envFrom: [{secretRef: {name: hunter2}}]
    initContainers: *containers
    ephemeralContainers: *containers
    volumes:
      - {name: a, secret: {secretName: hunter2}}
      - {name: b, csi: {driver: d, volumeAttributes: {password: hunter2}}}
      - {name: c, ephemeral: {volumeClaimTemplate: {metadata: {annotations: {a: hunter2}}}}}
  status:
    containerStatuses: [{state: {terminated: {message: hunter2}}}]
- kind: Pod
  metadata: {name: kept, namespace: unusable}
  spec: {containers: [{env: [{name: PIN, value: 31337}]}]}
- kind: StatefulSet
  metadata: *metadata
  spec:
    template: {metadata: {annotations: {a: hunter2}}, spec: *spec}
    volumeClaimTemplates: [{metadata: {name: data, annotations: {a: hunter2}}}]
- kind: Node
  metadata: *metadata
  status: {addresses: [{address: hunter2}], images: [{names: [hunter2]}]}
- kind: StorageClass
  metadata: *metadata
  parameters: {restuserkey: hunter2}
  mountOptions: [password=hunter2]
- kind: PersistentVolume
  metadata: *metadata
  spec:
    csi: {driver: d, volumeAttributes: {password: hunter2}, nodeStageSecretRef: {name: hunter2}}
    mountOptions: [password=hunter2]
- kind: PersistentVolumeClaim
  metadata: *metadata
- kind: Event
  metadata: {name: unrelated}
  reason: Unhealthy
  message: probe failed with hunter2
