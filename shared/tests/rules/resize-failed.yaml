- about: the backend refuses
  from: lifecycle/azure-resize-past-4tib
  findings: [error resize-failed PersistentVolumeClaim/app/data-db-0 manual]
  says: [It asks for 5000Gi and has 4000Gi, '"step":"resize"']
- about: the kubelet is about to grow the file system
  from: lifecycle/healthy-online-resize-under-way
  findings: []
- about: it has not for an hour
  from: lifecycle/healthy-online-resize-under-way
  change:
    PersistentVolumeClaim/app/data-db-0:
      status: {conditions: [{type: FileSystemResizePending, status: "True", lastTransitionTime: "2027-01-02T11:00:00Z"}]}
  findings: [error resize-failed PersistentVolumeClaim/app/data-db-0 disruptive]
  says: [restart its pod, node plugin]
- about: the driver refuses while it is in use
  from: lifecycle/healthy-online-resize-under-way
  change:
    PersistentVolumeClaim/app/data-db-0:
      status:
        conditions:
        - {type: FileSystemResizePending, status: "True", lastTransitionTime: "2027-01-02T11:55:00Z"}
        - {type: NodeResizeError, status: "True", message: "rpc error: code = FailedPrecondition desc = it is in use"}
    # Its template would be the next thing to fix.
    StatefulSet/app/db: {spec: {volumeClaimTemplates: null}}
  findings: [error resize-failed PersistentVolumeClaim/app/data-db-0 disruptive]
- about: the file system waits for a pod
  from: lifecycle/healthy-lvm-resize-waits-for-a-pod
  findings: []
- about: a folder on a server has no size
  from: lifecycle/healthy-nfs-resize-ignored
  findings: [info resize-failed PersistentVolumeClaim/app/files manual]
