# Apart from CI, because a new advisory fails this with no change to the code.
name: Advisories

on:
  schedule:
    - cron: "17 5 * * *"
  pull_request:
    paths: [Cargo.lock, deny.toml]
  workflow_dispatch:

permissions: {}

concurrency:
  group: advisories-${{ github.ref }}
  cancel-in-progress: true

jobs:
  advisories:
    name: RustSec advisories
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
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
        run: xtask/ship/lint-workflows.sh --advisories
