# Every change is tested and replays the corpus. Every night, four machines share a campaign.
name: Shakedown

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-24.04
    # The toolchain is fixed, so that a new lint can't fail an old commit. Debian 12 has the release
    # of SQLite that some tests need.
    container: rust:1.95.0-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - run: .ci/run

  turso:
    runs-on: ubuntu-24.04
    container: rust:1.95.0-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: rustup component add clippy
      - run: cargo clippy --locked --workspace --all-targets --features turso -- -D warnings
      - run: cargo test --locked --workspace --features turso --test simulator turso

  corpus:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - run: cargo build --locked --release --package simulator
      - uses: actions/upload-artifact@v4
        with:
          name: program
          path: target/release/shakedown
          retention-days: 3
      - name: Replay on the engine
        run: target/release/shakedown replay corpus --out replay/engine
      # corpus/sqlite holds SQLite's own bugs.
      - name: Replay on SQLite
        run: >
          target/release/shakedown replay corpus/{engine,harness,planted,turso}
          --target sqlite --out replay/sqlite
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: replay
          path: replay
          if-no-files-found: ignore

  shard:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    needs: corpus
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: program
      # An artifact loses its permissions.
      - run: chmod +x shakedown
      # Each night starts from seeds of its own.
      - name: Run a shard
        run: >
          ./shakedown --seeds ${{ github.run_number }}000000000.. --time 1800
          --shard ${{ matrix.shard }}/${{ strategy.job-total }} --out out
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: out

  merge:
    if: ${{ !cancelled() && needs.shard.result != 'skipped' }}
    needs: shard
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: program
      - uses: actions/download-artifact@v5
        with:
          pattern: shard-*
      - run: chmod +x shakedown
      - name: Merge the shards
        shell: bash
        run: |
          echo '```' >> "$GITHUB_STEP_SUMMARY"
          ./shakedown merge shard-* --out report | tee -a "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: report
