# Pushing the tag vVERSION releases that version. Nothing is cached. The jobs that run the repository's code, or its
# dependencies', can only read; those that can write check nothing out, and use only GitHub's own actions.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions: {}

concurrency:
  group: release-${{ github.ref }}
  cancel-in-progress: false

defaults:
  run:
    shell: bash

jobs:
  ci:
    name: CI
    # actionlint does not know the form that zizmor would rather have.
    uses: ./.github/workflows/ci.yml # zizmor: ignore[self-repository]
    permissions:
      contents: read

  binary:
    name: Binary for ${{ matrix.arch }}
    strategy:
      matrix:
        include:
          - {arch: x86_64, runner: ubuntu-24.04}
          - {arch: aarch64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    permissions:
      contents: read
    container:
      # Debian 12, so that the binary needs no glibc newer than 2.36.
      image: rust:1.95.0-bookworm@sha256:6258907abe69656e41cd992e0b705cdcfabcbbe3db374f92ed2d47121282d4a1
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Prepare
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          apt-get update
          apt-get install -y --no-install-recommends jq
      - name: Check that the tag is the crate's version
        run: |
          version=$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[] | select(.name == "orrery").version')
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "The tag must be v$version." >&2
            exit 1
          fi
      - name: Build
        run: cargo build --release --locked
      - name: Pack, and run the demo from such an archive
        run: |
          xtask/ship/release.sh target/release/orrery dist
          .github/sbom.sh >"dist/orrery-$(uname -m).cdx.json"
          xtask/ship/install.sh --archive-only target/release/orrery
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: binary-${{ matrix.arch }}
          path: dist
          if-no-files-found: error
          retention-days: 7

  image:
    name: Image for ${{ matrix.arch }}
    needs: binary
    strategy:
      matrix:
        include:
          - {arch: x86_64, runner: ubuntu-24.04}
          - {arch: aarch64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: binary-${{ matrix.arch }}
          path: dist
      - name: Build from the archive's binary, and run it
        env:
          ARCH: ${{ matrix.arch }}
        run: |
          tar --extract --file dist/*.tar.gz --directory dist --strip-components 1
          xtask/ship/image.sh "$PWD/dist/orrery" "orrery:$ARCH"
          test "$(docker run --rm --network none "orrery:$ARCH" --version)" = "orrery ${GITHUB_REF_NAME#v}"
          docker save --output "image-$ARCH.tar" "orrery:$ARCH"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: image-${{ matrix.arch }}
          path: image-${{ matrix.arch }}.tar
          if-no-files-found: error
          retention-days: 7

  chart:
    name: Chart
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Point it at this repository's image, and pack it
        run: |
          IMAGE="ghcr.io/${GITHUB_REPOSITORY,,}" yq --inplace '.image.repository = strenv(IMAGE)' deploy/helm/orrery/values.yaml
          helm package deploy/helm/orrery --version "${GITHUB_REF_NAME#v}" --app-version "${GITHUB_REF_NAME#v}" --destination dist
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: chart
          path: dist
          if-no-files-found: error
          retention-days: 7

  registry:
    name: Push and attest the image and the chart
    needs: [ci, image, chart]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      packages: write # To push to ghcr.io.
      id-token: write # For the certificate that signs attestations.
      attestations: write # To store them.
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: image-*
          merge-multiple: true
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: chart
      - name: Sign in
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
      - name: Push the image
        id: image
        run: |
          name=ghcr.io/${GITHUB_REPOSITORY,,}
          version=${GITHUB_REF_NAME#v}
          for arch in x86_64 aarch64; do
            docker load --input "image-$arch.tar"
            docker tag "orrery:$arch" "$name:$version-$arch"
            docker push "$name:$version-$arch"
          done
          docker buildx imagetools create --tag "$name:$version" "$name:$version-x86_64" "$name:$version-aarch64"
          digest=$(docker buildx imagetools inspect "$name:$version" --format '{{json .Manifest}}' | jq -er .digest)
          printf 'name=%s\ndigest=%s\n' "$name" "$digest" >>"$GITHUB_OUTPUT"
      - uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        with:
          subject-name: ${{ steps.image.outputs.name }}
          subject-digest: ${{ steps.image.outputs.digest }}
          push-to-registry: true
          create-storage-record: false
      - name: Push the chart
        id: chart
        run: |
          charts=ghcr.io/${GITHUB_REPOSITORY,,}/charts
          helm push "orrery-${GITHUB_REF_NAME#v}.tgz" "oci://$charts" 2>&1 | tee push.log
          digest=$(grep -oP '^Digest: \Ksha256:[0-9a-f]{64}$' push.log)
          printf 'name=%s\ndigest=%s\n' "$charts/orrery" "$digest" >>"$GITHUB_OUTPUT"
      - uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        with:
          subject-name: ${{ steps.chart.outputs.name }}
          subject-digest: ${{ steps.chart.outputs.digest }}
          push-to-registry: true
          create-storage-record: false

  release:
    name: Attest the files, and publish
    needs: registry
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write # To create the release.
      id-token: write # For the certificate that signs attestations.
      attestations: write # To store them.
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: binary-*
          merge-multiple: true
          path: dist
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: chart
          path: dist
      - name: List the checksums
        working-directory: dist
        run: |
          sha256sum --check -- *.sha256
          sha256sum -- *.tar.gz *.cdx.json *.tgz >SHA256SUMS
      - name: Attest where every file was built
        uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        with:
          subject-path: dist/*
      - name: Attest the contents of the archive for x86_64
        uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        with:
          subject-path: dist/*-x86_64-*.tar.gz
          sbom-path: dist/orrery-x86_64.cdx.json
      - name: Attest the contents of the archive for aarch64
        uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        with:
          subject-path: dist/*-aarch64-*.tar.gz
          sbom-path: dist/orrery-aarch64.cdx.json
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          options=(--repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes)
          if [[ $GITHUB_REF_NAME == *-* ]]; then options+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${options[@]}" dist/*
