# Checked with actionlint, but not yet run on GitHub.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        target: [test, lint, test-release, test-windows, test-arm32, test-arm64, android ios macos]
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: make ${{ matrix.target }}

  # With each system's own compilers: Xcode's, and Visual Studio's.
  native:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      # Stored files and the tests' tables must keep their bytes.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - run: cargo test --locked
      - run: cmake -S . -B build -DRFMS_CARGO_PROFILE=dev
      - run: cmake --build build --config Release
      - run: ctest --test-dir build --build-config Release --label-exclude slow --output-on-failure
