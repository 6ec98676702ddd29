apiVersion: spurconform/v1
kind: Target
implementation: {organization: example, project: careless, version: "1"}
variables: {habit: null, apiKey: ""}
profiles:
  operator:
    samples: [sample.yaml]
    ready: condition=Ready
    components:
      operator:
        command: ["${python}", program.py, "${habit}", --join-token, Cm9dLn4wTz7Xe3]
        files: [reason.txt]
        env: {FROM_VARIABLE: "${apiKey}"}
        manifests: [manifests.yaml]
