#!/bin/bash
# Prints a CycloneDX bill of the crates that go into `orrery` on this machine's platform, those that only run during
# the build included. A C library appears as the crate that carries it, such as rdkafka-sys or openssl-src.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo tree --locked --color never --package orrery --edges normal,build --prefix none --format '{p}|{l}|' |
  jq --null-input --raw-input --arg serial "$(</proc/sys/kernel/random/uuid)" '
    def component:
      "pkg:cargo/\(.name)@\(.version | @uri)" as $purl
      | {type: "library", "bom-ref": $purl, name, version}
        # Our own crates have a path, and are not the ones of the same name on crates.io.
        + (if .notes | contains("(/") then {} else {purl: $purl} end)
        + (if .licence == "" then {} else {licenses: [{expression: (.licence | gsub(" ?/ ?"; " OR "))}]} end);

    [inputs | (capture("^(?<name>\\S+) v(?<version>[^ |]+)(?<notes>[^|]*)[|](?<licence>[^|]*)[|]") // error(.)) | component]
    | {
        bomFormat: "CycloneDX",
        specVersion: "1.6",
        serialNumber: "urn:uuid:\($serial)",
        version: 1,
        metadata: {component: (.[0] + {type: "application"})},
        components: (.[1:] | unique)
      }'
