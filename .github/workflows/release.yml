name: Release

# A tag such as v0.1.0 makes a release. A manual run only builds and tests the archives.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  archive:
    strategy:
      fail-fast: false
      matrix:
        include:
          # Debian 12, because a binary that is built on the runner itself needs a newer glibc.
          - { runner: ubuntu-24.04, container: "buildpack-deps:bookworm" }
          - { runner: ubuntu-24.04-arm, container: "buildpack-deps:bookworm" }
          - { runner: macos-15 }
          - { runner: macos-15-intel }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: dtolnay/rust-toolchain@1.95.0
      - if: matrix.container
        run: apt-get update && apt-get install --yes jq
      - run: scripts/archive
      - uses: actions/upload-artifact@v4
        with:
          name: archive-${{ matrix.runner }}
          path: target/archive/
          if-no-files-found: error

  # As a user gets it: on another machine, with no checkout, and not as root.
  smoke-test:
    needs: archive
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 15
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: archive-${{ matrix.runner }}
      - name: Unpack
        run: |
          shasum --algorithm 256 --check chapter31-*.sha256
          tar -xzf chapter31-*.tar.gz --strip-components 1
      - name: The tag is the version
        if: github.ref_type == 'tag'
        run: ./chapter31 --version | diff - <(echo "chapter31 ${GITHUB_REF_NAME#v}")
      - name: The 13 checks
        run: ./chapter31 | diff evidence/run.txt -
      - name: Inspect the sample
        run: ./chapter31 inspect samples/shop --format sarif | jq --exit-status '.runs[0].results | length > 0'

  publish:
    if: github.event_name == 'push'
    needs: smoke-test
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes "See CHANGELOG.md in the archive." chapter31-*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
