name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call: # A release runs this too, so it must use no cache.

permissions: {}

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  checks:
    name: Everything but the lab
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: read
    container:
      # Debian 12, as root.
      image: rust:1.95.0-bookworm@sha256:6258907abe69656e41cd992e0b705cdcfabcbbe3db374f92ed2d47121282d4a1
      options: --init # The tests wait for orphaned processes to be gone.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
        with:
          micromamba-version: 2.9.0-0
          init-shell: none
          generate-run-shell: false
      - name: Check
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          .ci/run --no-lab

  # The lab needs cgroup v1, which GitHub's runners lack. So no test against a real server runs here until the repository
  # variable ORRERY_LAB_RUNNER names the label of a runner of your own: root on Debian 12, with cgroup v1, rustup and
  # micromamba.
  #
  # It never runs for a pull request. But a pull request can rewrite this file, so also have GitHub require approval for
  # all outside contributors' workflows, and use a runner that holds no secret and is thrown away after each job.
  lab:
    name: Everything, with the lab
    if: vars.ORRERY_LAB_RUNNER != '' && github.event_name == 'push'
    runs-on: [self-hosted, "${{ vars.ORRERY_LAB_RUNNER }}"]
    timeout-minutes: 150
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Check
        run: .ci/run
      - name: Stop the lab
        if: always()
        run: xtask/lab/lab.sh down
