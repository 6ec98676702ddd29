name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    outputs:
      cells: ${{ steps.list.outputs.cells }}
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - run: make lint
      - run: ci/actionlint
      - run: ci/allow-user-namespaces
      - run: make test
      - run: make selfcheck
      - id: list
        run: echo "cells=$(ci/matrix list)" >> "$GITHUB_OUTPUT"

  conformance:
    needs: check
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.check.outputs.cells) }}
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version: "3.12"}
      - run: make install
      - run: ci/allow-user-namespaces
      # The report job writes one summary for all the cells.
      - run: env -u GITHUB_STEP_SUMMARY ci/matrix run "$CLUSTER" "$KUBERNETES"
        env:
          CLUSTER: ${{ matrix.cluster }}
          KUBERNETES: ${{ matrix.kubernetes }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: cell-${{ matrix.cluster }}-${{ matrix.kubernetes }}
          path: spurconform-matrix/cells
          overwrite: true

  report:
    needs: [check, conformance]
    if: ${{ !cancelled() && needs.check.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version: "3.12"}
      - run: make install
      - uses: actions/download-artifact@v8
        with:
          pattern: cell-*
          path: spurconform-matrix/cells
          merge-multiple: true
      - run: ci/matrix merge
      - uses: actions/upload-artifact@v7
        with:
          name: conformance
          path: |
            spurconform-matrix
            !spurconform-matrix/cells
          overwrite: true

  action:
    needs: check
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: ./
        with:
          target: reference
          cluster: local
          kubernetes: "1.34"
          arguments: --spur-profile=spur
