name: upload-artifact
description: Copies a folder to $FAKE_GITHUB/artifacts/NAME. As on GitHub, hidden files and modes are lost.
inputs:
  name: {}
  path: {description: "A folder, and then lines with `!` for the folders to leave out."}
  overwrite: {}
runs:
  using: composite
  steps:
    - shell: python
      run: |
        import os, pathlib, shutil

        folder, *others = os.environ["FROM"].splitlines()
        left_out = [line.removeprefix("!") for line in others]
        to = pathlib.Path(os.environ["FAKE_GITHUB"], "artifacts", os.environ["NAME"])

        def ignored(parent, names):
            return [name for name in names if name.startswith(".") or f"{parent}/{name}" in left_out]

        if os.path.isdir(folder):
            shutil.copytree(folder, to, ignore=ignored, copy_function=shutil.copyfile)
      env:
        NAME: ${{ inputs.name }}
        FROM: ${{ inputs.path }}
