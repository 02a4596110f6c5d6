- about: a class that the platform ships and nothing uses
  from: healthy-regional-disk
  change:
    StorageClass/standard: {metadata: {labels: {addonmanager.kubernetes.io/mode: EnsureExists}}, provisioner: kubernetes.io/gce-pd}
  findings: [info immediate-binding-across-zones StorageClass/standard disruptive]
- about: the class allows one zone
  from: healthy-beta-labels
  change:
    StorageClass/gp3:
      volumeBindingMode: Immediate
      allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [eu-west-1a]}]}]
  findings: []
- about: zone-redundant disks go anywhere
  from: beta-key-in-affinity
  change:
    Pod/app/db-0: null
    PersistentVolume/pv-data: null
    PersistentVolumeClaim/app/data: null
    StorageClass/managed: {volumeBindingMode: Immediate, parameters: {skuName: Premium_ZRS}}
  findings: []
