profiles:
  operator:
    features:
      - repairs-children
      - ready-after-sync
      - pauses
      - upgrades
      - hides-conflicts
      - removes-metadata
      - status-follows-pods
      - follows-references
    fieldValues: {spec.image: [example.invalid/site:2]}
    samples: [sample.yaml]
    edits: [edit.yaml]
    ready: condition=Ready
    pause: metadata.annotations.reference.spurconform.io/paused=true
    upgradesFrom: older.yaml
    components:
      operator:
        reference: operator
        manifests: [rbac.yaml, webhook.yaml, operator.yaml]
        crds: [crd.yaml]
        timings: {reaction: 8s, settle: 8s, recovery: 3s, still: 200ms, quiet: 700ms}
