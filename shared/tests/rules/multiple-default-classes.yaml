- about: the newest default wins, and is kept
  from: two-default-classes
  change:
    StorageClass/longhorn: {metadata: {creationTimestamp: "2026-12-26T00:00:00Z"}}
  findings: [warning multiple-default-classes StorageClass/local-path safe]
  says: [keep longhorn]
- about: only "true" counts
  from: two-default-classes
  change:
    StorageClass/longhorn: {metadata: {annotations: {storageclass.kubernetes.io/is-default-class: "false"}}}
  findings: []
