on: push
permissions: {contents: read}
jobs:
  conformance:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: example/pytest-spurconform@v1
        with:
          cluster: local
          kubernetes: 1.33 1.34
          variables: binary=bin/manager
          arguments: |
            --spur-only=OP-1,OP-10
            --spur-timing=settle=5s
            --spur-timing=recovery=3s
