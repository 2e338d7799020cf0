name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}, ${{ matrix.constraints }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      matrix:
        include:
          - {os: ubuntu-latest, python: "3.11", constraints: constraints.txt}
          - {os: ubuntu-latest, python: "3.13", constraints: constraints.txt}
          - {os: ubuntu-latest, python: "3.11", constraints: constraints-lowest.txt}
          - {os: macos-latest, python: "3.13", constraints: constraints.txt}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: actions/setup-python@e797f83bcb11b83ae66e0230d6156d7c80228e7c # v6.0.0
        with:
          python-version: ${{ matrix.python }}
      - run: sudo apt-get update && sudo apt-get install --yes quilt git-lfs
        if: runner.os == 'Linux'
      - run: brew install quilt git-lfs
        if: runner.os == 'macOS'
      - run: scripts/test
        env:
          CONSTRAINTS: ${{ matrix.constraints }}
