name: spurconform
description: Test a Kubernetes operator for conformance over Kubernetes versions, and put the table in the job summary.

inputs:
  target:
    description: A preset's name or a target file.
    default: target.yaml
  variables:
    description: Variables of the target, one NAME=VALUE on each line.
    default: ""
  cluster:
    description: "`kind` runs images; `local` runs programs."
    default: kind
  kubernetes:
    description: Versions, with spaces between them. By default, all that ci/versions.txt lists for the cluster.
    default: ""
  edition:
    description: The edition of the requirements. By default the target's, or else the newest.
    default: ""
  arguments:
    description: More arguments for pytest, one on each line.
    default: ""
  report:
    description: The folder for the reports.
    default: spurconform-matrix
  artifact:
    description: The name under which that folder is uploaded, or empty for no upload. Each job needs its own.
    default: spurconform

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
    # A self-hosted machine outlives the job, so its settings are left to its owner.
    - if: inputs.cluster == 'local' && runner.environment == 'github-hosted'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/allow-user-namespaces"'
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/step" "$GITHUB_ACTION_PATH/ci/action"'
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_VARIABLES: ${{ inputs.variables }}
        INPUT_CLUSTER: ${{ inputs.cluster }}
        INPUT_KUBERNETES: ${{ inputs.kubernetes }}
        INPUT_EDITION: ${{ inputs.edition }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_REPORT: ${{ inputs.report }}
    - if: always() && inputs.artifact != ''
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        path: ${{ inputs.report }}
