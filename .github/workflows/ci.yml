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

  spring:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    services:
      postgres:
        image: postgres:18
        env:
          POSTGRES_USER: spring_lab
          POSTGRES_PASSWORD: throwaway
        ports: ["127.0.0.1:5432:5432"]
        # Over TCP, because the image first starts a temporary server that listens only on its socket.
        options: --health-cmd "pg_isready -h 127.0.0.1 -U spring_lab" --health-interval 2s --health-retries 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 21
          cache: maven
      - run: scripts/spring
        env:
          PGURL: postgres://spring_lab:throwaway@127.0.0.1:5432/spring_lab
      - name: The evidence is what Spring does
        run: git diff --exit-code evidence/spring.txt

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
