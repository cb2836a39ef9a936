name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install bubblewrap, and let it make namespaces
        run: |
          sudo apt-get update -q
          sudo apt-get install -qy bubblewrap socat
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # The runner lacks some programs that tests drive. With CI set, those tests would fail and not be skipped.
      - run: env -u CI make test

  macos:
    runs-on: macos-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make .venv/.dev
      - name: Seatbelt passes the self-test
        run: .venv/bin/python -c "import sys; from goalkeeper.sandbox.level import self_test; sys.exit(self_test())"
      # The real hosts are left out, since they run only in a network namespace.
      - name: Goals run behind it
        run: .venv/bin/pytest -q tests/contracts/sandbox/test_seatbelt.py tests/contracts/sandbox/test_accidents.py -k "not push_is_refused"
