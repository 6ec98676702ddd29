apiVersion: spurconform/v1
kind: Target
implementation: {organization: example, project: shop, version: "1"}
profiles:
  custom:
    components:
      front:
        chart: chart
        workload: front
        verbatim: true
        omit: [Container/metrics-proxy]
        command: ["${python}", program.py]
        extraArgs: ["--in=${namespace}", "--literal=$${namespace}"]
      back: {workload: back, command: ["${python}", program.py]}
