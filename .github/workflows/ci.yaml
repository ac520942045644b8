name: CI

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    name: ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test, race, e2e, e2e-agents, dist]
    env:
      AGENTRUN_CLUSTER_DRIVER: kind
    steps:
      - uses: actions/checkout@v5
        with:
          # The protocol's check and the upgrade test need the commit in hack/upgrade-from.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"
      # The scripts take SeaweedFS, Node and the slowest tools from conda-forge.
      - uses: mamba-org/setup-micromamba@v3
      - name: Install what the scripts cannot without root
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends openssh-server tmux
          sudo mkdir -p /run/sshd
      - if: matrix.target == 'dist'
        uses: docker/setup-qemu-action@v3
      - run: make ${{ matrix.target }}
