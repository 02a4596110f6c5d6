- about: without an attachment nothing proves the zone
  from: zonal-disk-without-affinity
  change: {Pod/app/db-0: null, VolumeAttachment/csi-data-node-a: null}
  findings: [warning zonal-volume-without-affinity PersistentVolume/pv-data manual]
- about: an unknown driver that registers zones and attaches
  from: zonal-disk-without-affinity
  change: &unknown
    CSINode/node-a: &node {spec: {drivers: [{name: disk.example.com, topologyKeys: [topology.kubernetes.io/zone]}]}}
    CSINode/node-b: *node
    StorageClass/gp3: {provisioner: disk.example.com}
    PersistentVolume/pv-data: {spec: {csi: {driver: disk.example.com}}}
  findings: [warning zonal-volume-without-affinity PersistentVolume/pv-data disruptive]
- about: its own provisioner made the volume so
  from: zonal-disk-without-affinity
  change:
    <<: *unknown
    PersistentVolume/pv-data:
      metadata: {annotations: {pv.kubernetes.io/provisioned-by: disk.example.com}}
      spec: {csi: {driver: disk.example.com}}
  findings: []
- about: Longhorn registers zones, and its volumes go anywhere
  from: zonal-disk-without-affinity
  change:
    CSINode/node-a: &longhorn {spec: {drivers: [{name: driver.longhorn.io, topologyKeys: [kubernetes.io/hostname, topology.kubernetes.io/zone]}]}}
    CSINode/node-b: *longhorn
    StorageClass/gp3: {provisioner: driver.longhorn.io, volumeBindingMode: Immediate}
    PersistentVolume/pv-data: {spec: {csi: {driver: driver.longhorn.io}}}
  findings: []
- about: all nodes are in one zone
  from: zonal-disk-without-affinity
  change: {Node/node-b: null}
  findings: []
