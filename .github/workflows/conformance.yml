# For other repositories to call: one job for each Kubernetes version and shard, and one merged report.
name: Conformance

on:
  workflow_call:
    inputs:
      suite:
        description: The repository that you take pytest-spurconform from, as OWNER/NAME. By default, this workflow's.
        type: string
        default: ""
      ref:
        description: Its commit or tag. By default, this workflow's.
        type: string
        default: ""
      target:
        description: A preset's name or a target file.
        type: string
        default: target.yaml
      variables:
        description: Variables of the target, one NAME=VALUE on each line.
        type: string
        default: ""
      build:
        description: An artifact of this run, with programs or with images from `docker save` as *.tar.
        type: string
        default: ""
      cluster:
        description: "`kind` runs images; `local` runs programs."
        type: string
        default: kind
      kubernetes:
        description: Versions, with spaces between them. By default, all that ci/versions.txt lists for the cluster.
        type: string
        default: ""
      shards:
        description: The number of jobs for each version.
        type: number
        default: 1
      edition:
        description: The edition of the requirements. By default the target's, or else the newest.
        type: string
        default: ""
      arguments:
        description: More arguments for pytest, one on each line.
        type: string
        default: ""
      artifact:
        description: The name under which the merged report is uploaded. Each call needs its own.
        type: string
        default: spurconform

permissions:
  contents: read

jobs:
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    outputs:
      jobs: ${{ steps.list.outputs.jobs }}
    steps:
      # Given nothing, checkout would take the caller's repository, or the suite's newest commit.
      - if: ${{ !(inputs.suite || job.workflow_repository) || !(inputs.ref || job.workflow_sha) }}
        run: |
          echo 'This runner does not tell a called workflow where it is from. Give the inputs suite and ref, as in uses.' |
            tee -a "$GITHUB_STEP_SUMMARY"
          exit 1
      - uses: actions/checkout@v6
        with:
          repository: ${{ inputs.suite || job.workflow_repository }}
          ref: ${{ inputs.ref || job.workflow_sha }}
          persist-credentials: false
      - id: list
        run: ci/step ci/jobs "$CLUSTER" "$KUBERNETES" "$SHARDS"
        env:
          CLUSTER: ${{ inputs.cluster }}
          KUBERNETES: ${{ inputs.kubernetes }}
          SHARDS: ${{ inputs.shards }}

  run:
    needs: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.jobs) }}
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: actions/checkout@v6
        with:
          repository: ${{ inputs.suite || job.workflow_repository }}
          ref: ${{ inputs.ref || job.workflow_sha }}
          path: .spurconform
          persist-credentials: false
      - if: inputs.build != ''
        uses: actions/download-artifact@v8
        with: {name: "${{ inputs.build }}", path: spurconform-build}
      - if: inputs.build != ''
        run: .spurconform/ci/step .spurconform/ci/unpack-build spurconform-build
      - uses: ./.spurconform
        env:
          SPURCONFORM_NO_SUMMARY: "1" # the last job writes one table for all
        with:
          target: ${{ inputs.target }}
          variables: ${{ inputs.variables }}
          cluster: ${{ inputs.cluster }}
          kubernetes: ${{ matrix.kubernetes }}
          edition: ${{ inputs.edition }}
          arguments: |
            ${{ inputs.arguments }}
            --spur-shard=${{ matrix.shard }}/${{ inputs.shards }}
          artifact: ""
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: ${{ inputs.artifact }}--part-${{ matrix.kubernetes }}-${{ matrix.shard }}
          path: spurconform-matrix/cells
          overwrite: true

  report:
    needs: [plan, run]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
        with:
          repository: ${{ inputs.suite || job.workflow_repository }}
          ref: ${{ inputs.ref || job.workflow_sha }}
          persist-credentials: false
      - uses: actions/setup-python@v6
        with: {python-version: "3.12"}
      - uses: actions/download-artifact@v8
        with:
          pattern: ${{ inputs.artifact }}--part-*
          path: spurconform-matrix/cells
      - run: ci/step ci/action merge
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ inputs.artifact }}
          path: |
            spurconform-matrix
            !spurconform-matrix/cells
          overwrite: true
      # A job that left no report is missing from the table.
      - if: needs.run.result != 'success'
        run: |
          echo '### ❌ Not every version and shard passed' | tee -a "$GITHUB_STEP_SUMMARY"
          exit 1
