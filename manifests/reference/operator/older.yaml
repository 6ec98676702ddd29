# The build that OP-20 upgrades from: the same program, before it had a webhook.
apiVersion: spurconform/v1
kind: Target
extends: target.yaml
implementation: {organization: pytest-spurconform, project: reference, version: older}
profiles:
  operator:
    components:
      operator: {omit: [ValidatingWebhookConfiguration]}
