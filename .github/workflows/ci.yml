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
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.13
            3.11
      - run: sudo apt-get update -qq
      # .ci/run installs them only as root.
      - run: >-
          sudo apt-get install -y -qq --no-install-recommends
          gcc-avr avr-libc simavr gcc-arm-none-eabi libnewlib-arm-none-eabi postgresql libreoffice-calc
      - run: .ci/run
