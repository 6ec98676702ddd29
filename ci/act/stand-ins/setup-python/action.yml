name: setup-python
description: Names the Python that is on PATH.
inputs:
  python-version: {}
  update-environment: {}
outputs:
  python-path:
    value: ${{ steps.find.outputs.path }}
runs:
  using: composite
  steps:
    - id: find
      shell: bash
      run: echo "path=$(command -v python3)" >> "$GITHUB_OUTPUT"
