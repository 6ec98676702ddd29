# The reference implementation of every profile.
apiVersion: spurconform/v1
kind: Target
extends: ../reference/*/target.yaml
implementation:
  organization: pytest-spurconform
  project: reference
  version: ${suiteVersion}
