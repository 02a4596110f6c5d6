- about: the key is added with today's values
  from: class-omits-location
  findings: [warning class-omits-driver-key StorageClass/hcloud-volumes safe]
  says: ['{"key":"csi.hetzner.cloud/location","values":["fsn1","nbg1"]}']
- about: the provisioner is strict
  from: class-omits-location
  change:
    Pod/kube-system/hcloud-csi-controller-1:
      spec: {containers: [{image: csi-provisioner, args: [--strict-topology]}, {image: hcloud-csi-driver}]}
  findings: []
- about: the only provisioner in sight is another driver's
  from: class-omits-location
  change:
    Pod/kube-system/hcloud-csi-controller-1: {spec: {containers: [{image: csi-provisioner}, {image: nfsplugin}]}}
  findings: []
- about: the key that is left out says the same as the one that is there
  from: healthy-beta-labels
  change:
    Pod/kube-system/ebs-csi-controller-1:
      spec: {nodeName: node-a, containers: [{image: csi-provisioner}, {image: aws-ebs-csi-driver}]}
    StorageClass/gp3:
      allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [eu-west-1a, eu-west-1b]}]}]
  findings: []
