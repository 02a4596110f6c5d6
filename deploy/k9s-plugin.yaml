# For k9s: Shift-E opens voltopo's dashboard on the selected object, and q comes back.
# Copy this file into ~/.config/k9s/plugins, or on macOS ~/Library/Application Support/k9s/plugins.
plugins:
  voltopo:
    shortCut: Shift-E
    description: Explain volumes
    scopes: [pods, persistentvolumeclaims, statefulsets, deployments]
    command: kubectl
    args: [voltopo, dashboard, $RESOURCE_NAME/$NAME, --namespace, $NAMESPACE, --context, $CONTEXT]
    # The dashboard can fix and move, so a k9s that is read-only leaves it out.
    dangerous: true
  voltopo-cluster:
    shortCut: Shift-E
    description: Explain volumes
    scopes: [nodes, persistentvolumes, storageclasses]
    command: kubectl
    args: [voltopo, dashboard, $RESOURCE_NAME/$NAME, --context, $CONTEXT]
    dangerous: true
