name: download-artifact
description: Copies from $FAKE_GITHUB/artifacts. As on GitHub, only several artifacts get a folder each.
inputs:
  name: {}
  pattern: {}
  path: {}
runs:
  using: composite
  steps:
    - shell: python
      run: |
        import os, pathlib, shutil

        found = list(pathlib.Path(os.environ["FAKE_GITHUB"], "artifacts").glob(os.environ["WANTED"]))
        for artifact in found:
            shutil.copytree(artifact, pathlib.Path(os.environ["TO"], artifact.name if len(found) > 1 else ""))
      env:
        WANTED: ${{ inputs.name || inputs.pattern }}
        TO: ${{ inputs.path }}
