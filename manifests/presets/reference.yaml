# The reference implementation of every installed profile. Each profile names its own part.
apiVersion: spurconform/v1
kind: Target
implementation:
  organization: pytest-spurconform
  project: reference
  version: ${suiteVersion}
