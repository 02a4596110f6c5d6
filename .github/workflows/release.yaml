name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: The tag is the version
        run: grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: rustup update stable
      - run: tests/run

  archive:
    needs: test
    runs-on: ${{ matrix.runner }}
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025, windows-11-arm]
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@stable
      - name: Link against musl
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes musl-tools
          rustup target add "$(uname -m)-unknown-linux-musl"
          echo "CC_$(uname -m)_unknown_linux_musl=musl-gcc" >>"$GITHUB_ENV"
      - run: krew/package dist
      - name: The archive runs
        run: |
          mkdir unpacked
          tar -C unpacked -xzf dist/*.tar.gz
          unpacked/kubectl-voltopo check --demo
      - uses: actions/upload-artifact@v4
        with:
          name: archive-${{ matrix.runner }}
          path: dist/*.tar.gz

  image:
    needs: test
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, arch: amd64}
          - {runner: ubuntu-24.04-arm, arch: arm64}
    steps:
      - uses: actions/checkout@v4
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Build and push
        env:
          ARCH: ${{ matrix.arch }}
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/voltopo-agent:${GITHUB_REF_NAME#v}-$ARCH
          docker build --file deploy/Dockerfile --tag "$image" .
          docker push "$image"

  publish:
    needs: [archive, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: archive-*
          merge-multiple: true
          path: dist
      - run: krew/package --manifest-only dist
        env:
          REPOSITORY_URL: ${{ github.server_url }}/${{ github.repository }}
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: One image for both architectures
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/voltopo-agent:${GITHUB_REF_NAME#v}
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
      - uses: azure/setup-helm@v4
      - name: The chart, which names that image
        env:
          TOKEN: ${{ github.token }}
        run: |
          registry=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}
          sed -i "s#^  repository: voltopo-agent\$#  repository: $registry/voltopo-agent#" deploy/chart/values.yaml
          sed -i "s#^  docsURL: docs\$#  docsURL: $GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/docs#" deploy/chart/values.yaml
          helm package deploy/chart --destination dist
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          helm push dist/voltopo-*.tgz "oci://$registry/charts"
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
