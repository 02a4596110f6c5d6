apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: voltopo
spec:
  version: @VERSION@
  homepage: "@REPOSITORY@"
  shortDescription: Diagnose and repair volume topology conflicts
  description: |
    Finds pods that are stuck, or will be, because volumes, storage classes,
    CSI drivers and nodes disagree about topology, and names the exact cause.
    It can predict what a drain would strand, show it all in a live dashboard,
    and repair what can be repaired without risking data. Only `fix`, `undo`,
    `agent` and the dashboard's fix key change a cluster, and they ask first.
  caveats: |
    Try it without a cluster: kubectl voltopo check --demo
  platforms:
  - selector:
      matchLabels:
        os: @OS@
        arch: @ARCH@
    uri: "@URI@"
    sha256: "@SHA256@"
    bin: @BIN@
