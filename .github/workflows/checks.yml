name: Checks

on: [push, pull_request]

jobs:
  main-commands:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.x"]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os == 'macOS'
        run: brew install libomp
      - run: python -m pip install . ./examples/mine
      - run: python .ci/main_commands.py

  everything:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the tests install the last release from git history
      - run: git config --global --add safe.directory '*' && .ci/run
