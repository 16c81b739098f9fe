name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: dtolnay/rust-toolchain@1.95.0
        with:
          components: clippy, rustfmt
      - uses: Swatinem/rust-cache@v2
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo apt-get update && sudo apt-get install --yes pgbouncer
      - run: .ci/run
      - name: Docker and compose
        run: |
          docker pull postgres:18
          cargo test --workspace --test database -- --ignored engine
      - name: Fresh traces from the JDK
        run: scripts/oracle
      - name: Packaging
        run: scripts/packaging

  weakened-orderings:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: dtolnay/rust-toolchain@1.95.0
      - run: scripts/loom-mutants

  unsafe-cells:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: dtolnay/rust-toolchain@nightly
        with:
          components: miri, rust-src
      - name: Miri
        run: cargo miri test --package bounded-executor --lib --test executor
        env:
          # Some tests return while an idle worker is still on its way out.
          MIRIFLAGS: -Zmiri-ignore-leaks
      - name: Valgrind
        run: |
          sudo apt-get update && sudo apt-get install --yes valgrind
          scripts/valgrind
