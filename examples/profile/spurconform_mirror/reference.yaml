profiles:
  mirror:
    components:
      operator:
        command: ["${python}", reference.py]
        manifests: [rbac.yaml]
        timings: {reaction: 5s}
