# One image holds both programs.
image:
  repository: voltopo-agent
  # Empty for the chart's appVersion.
  tag: ""
  pullPolicy: ""
# Such as [{name: my-registry}].
imagePullSecrets: []

controller:
  enabled: true
  replicas: 2
  # Write each error as a Warning Event on the pods that it blocks, and on their claims.
  events: true
  # "safe" makes safe fixes unasked. No setting makes a disruptive one.
  fix: "off"
  # Fix only these rules' findings, and only those that concern these namespaces, which must exist.
  fixRules: []
  fixNamespaces: []
  maxChangesPerHour: 10
  # Carry out VolumeMoves. The controller can then read any volume, evict any pod and delete any claim.
  moves: false
  # Where fixes and moves are recorded. Any other than this needs --journal-namespace on the plugin.
  # Where kube-system cannot be written, as on GKE Autopilot, name the release's namespace.
  journalNamespace: kube-system
  # How long a new node, pod or claim may settle before it is reported.
  grace: 2m
  # Rules to suppress.
  ignore: []
  extraArgs: []
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  podAnnotations: {}
  # Memory grows with the cluster, so it has no limit here.
  resources:
    requests: {cpu: 20m, memory: 128Mi}

agent:
  enabled: true
  # The kubelet's root folder, as the host names it. Empty to have it found.
  kubeletDir: ""
  # spc_t where SELinux is enforcing.
  seLinuxType: ""
  # More drivers whose NodeGetInfo you know to be harmless.
  nodeInfoDrivers: []
  extraArgs: []
  priorityClassName: ""
  nodeSelector: {}
  affinity: {}
  podAnnotations: {}
  # The nodes that drivers avoid matter most.
  tolerations:
    - operator: Exists
  resources:
    requests: {cpu: 5m, memory: 20Mi}
    limits: {cpu: 200m, memory: 64Mi}

# The ClusterRoles voltopo:read, voltopo:fix, voltopo:move and voltopo:journal, for you to bind to people.
roles:
  enabled: true

# These two need the Prometheus Operator. The labels are for its selectors.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
  # Where the manual is, for the alerts' links. The chart of a release has its own address here.
  docsURL: docs

# A ConfigMap with a dashboard. The label is the one that Grafana's sidecar looks for.
grafanaDashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

# Warn whoever creates a class or a volume that is likely to strand a pod. Nothing is refused.
admissionWarnings:
  enabled: false
  zonalDrivers:
    - blockvolume.csi.oraclecloud.com
    - cinder.csi.openstack.org
    - csi.hetzner.cloud
    - csi.scaleway.com
    - csi.vsphere.vmware.com
    - disk.csi.azure.com
    - diskplugin.csi.alibabacloud.com
    - dobs.csi.digitalocean.com
    - ebs.csi.aws.com
    - ebs.csi.eks.amazonaws.com
    - linodebs.csi.linode.com
    - pd.csi.storage.gke.io
