apiVersion: spurconform/v1
kind: Target
implementation: {organization: example, project: leaky, version: "1"}
profiles:
  custom:
    components:
      operator: {manifests: [manifests.yaml], command: [sh, -c, "echo using $API_KEY; exec sleep 300"]}
