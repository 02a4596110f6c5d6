name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    name: Kubernetes ${{ matrix.kubernetes }}
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        kubernetes: [1.30.3, 1.32.3, 1.34.3]
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - uses: Swatinem/rust-cache@v2
      - run: .ci/run
        env:
          KUBE_VERSION: ${{ matrix.kubernetes }}

  kind:
    name: The chart on kind
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: docker build --file deploy/Dockerfile --tag voltopo-agent:test .
      - uses: helm/kind-action@v1
        with:
          cluster_name: voltopo
      - run: kind load docker-image voltopo-agent:test --name voltopo
      - name: Take the plugin from the image
        run: sudo docker cp "$(docker create voltopo-agent:test):/kubectl-voltopo" /usr/local/bin
      - uses: azure/setup-helm@v4
      - run: tests/kubelet/chart voltopo-agent test

  # The agent and the control plane are Linux programs. The plugin is not.
  portable:
    name: Plugin on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, windows-2025]
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - uses: Swatinem/rust-cache@v2
      - run: cargo test --locked --package voltopo
      - run: cargo run --locked --package kubectl-voltopo -- check --demo
