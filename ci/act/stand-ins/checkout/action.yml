name: checkout
description: Copies the folder $FAKE_GITHUB/OWNER/NAME@REF.
inputs:
  repository: {default: example/greeter}
  ref: {default: main}
  path: {default: .}
  persist-credentials: {}
runs:
  using: composite
  steps:
    - shell: bash
      run: mkdir -p "$TO" && cp -a "$FAKE_GITHUB/$FROM/." "$TO"
      env:
        FROM: ${{ inputs.repository }}@${{ inputs.ref }}
        TO: ${{ inputs.path }}
