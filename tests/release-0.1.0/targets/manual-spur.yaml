apiVersion: spurconform/v1
kind: Target
extends: spur
implementation: {organization: Example, project: my-spur, version: "1.4.0"}
profiles:
  spur:
    components:
      controller: {from: reference}
      operator:
        command: [./target/release/spur-k8s-operator]
        env: {RUST_LOG: debug}
    timings: {heartbeat: 10s}
knownFailures:
  SPUR-7: fixed after 1.4
