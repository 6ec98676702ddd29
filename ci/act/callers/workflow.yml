on: push
permissions: {contents: read}
jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: actions/upload-artifact@v7
        with: {name: build, path: bin}
  conformance:
    needs: build
    uses: example/pytest-spurconform/.github/workflows/conformance.yml@v1
    with:
      # act does not tell a called workflow where it is from.
      suite: example/pytest-spurconform
      ref: v1
      build: build
      cluster: local
      kubernetes: 1.33 1.34
      shards: 2
      variables: binary=spurconform-build/manager
      arguments: |
        --spur-only=OP-1,OP-10
        --spur-timing=settle=5s
        --spur-timing=recovery=3s
