apiVersion: spurconform/v1
kind: SweepReport
date: '2026-12-25T07:23:05+00:00'
suiteVersion: 0.1.0
implementation:
  organization: pytest-spurconform
  project: reference
  version: 0.1.0
mutant: relist-never-removes
kubernetes:
  cluster: local
  version: v1.34.3
seconds: 548.9
scenarios:
- name: scheduler/test_pods_go_to_the_nodes_that_exist
  planned: 15
  run: 15
  leftOut: 0
  passed: 14
  inFindings: 1
  unconfirmed: []
  notFired: []
  noVerdict: []
findings:
- summary: 'When scheduler''s watch misses the 1st DELETED of nodes and expires, the scenario misses "pod-* is bound to node-*":
    pod-* is bound to the deleted Node node-*.'
  scenario: scheduler/test_pods_go_to_the_nodes_that_exist
  fault: gap
  expected: pod-ntpptk is bound to node-bchpms, within 8 s (placement + recovery)
  observed: pod-ntpptk is bound to the deleted Node node-fwvtvv
  proof: the gap fired 1 time, first on DELETED node-fwvtvv, and ended in 410
  plan: plans/gap-665665d8.yaml
  replay: spurconform sweep --spur-target=reference --spur-mutant=relist-never-removes --spur-plan=spurconform-report/plans/gap-665665d8.yaml
  sameSymptom: []
  timeline:
  - seconds: 13.41
    lane: scheduler
    kind: fault
    text: watch nodes -> 410
  - seconds: 15.658
    lane: scheduler
    kind: fault
    text: scheduler's watch misses the 1st DELETED of nodes and expires
isReplay: false
