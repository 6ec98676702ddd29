apiVersion: spurconform/v1
kind: Target
implementation: {organization: example, project: behind-proxy, version: "1"}
variables: {proxy: }
profiles:
  custom:
    components:
      operator:
        command: ["${python}", program.py]
        env: {HTTPS_PROXY: "${proxy}", NO_PROXY: corp.example}
