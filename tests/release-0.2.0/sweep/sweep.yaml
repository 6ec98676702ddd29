apiVersion: spurconform/v1
kind: SweepReport
count:
  findings: 9
date: '2026-01-01T00:00:00+00:00'
suiteVersion: 0.2.0
implementation:
  organization: example
  project: widgets
  version: '1'
kubernetes:
  cluster: local
  version: v1.34.3
timingScale: 2.0
timingOverrides:
  operator:
    recovery: 3.0
seconds: 61.5
shards:
  held:
  - 1
  total: 1
scenarios:
- name: operator/test_samples_are_made_and_edited
  planned: 15
  run: 14
  leftOut: 1
  passed: 2
  inFindings: 10
  unconfirmed: []
  notFired:
  - operator's 3rd update of deployments/scale fails once
  noVerdict:
  - 'operator''s 4th update of deployments/scale fails once (plans/error-5934eb81.yaml): '
  late:
  - 'operator''s 2nd update of deployments/scale fails once: it recovers after 30 s'
  untried:
  - cut for operator
  warnings: []
findings:
- summary: With no fault, 1 Secret key is missing.
  scenario: operator/test_samples_are_made_and_edited
  fault: none
  expected: things end as they do with no fault
  observed: 1 Secret key is missing
  proof: it fired
  plan: plans/none-d7516240.yaml
  replay: spurconform sweep --spur-target=target.yaml --spur-plan=spurconform-report/plans/none-d7516240.yaml
  sameSymptom: []
  timeline:
  - seconds: 1.5
    lane: operator
    kind: fault
    text: nothing disturbs operator
- summary: When operator crashes just after its 2nd update of deployments/scale, 1 Secret key is missing.
  scenario: operator/test_samples_are_made_and_edited
  fault: crash
  expected: things end as they do with no fault
  observed: 1 Secret key is missing
  proof: it fired
  plan: plans/crash-41790b9d.yaml
  replay: spurconform sweep --spur-target=target.yaml --spur-plan=spurconform-report/plans/crash-41790b9d.yaml
  sameSymptom:
  - operator's 2nd update of deployments/scale meets a conflict (plans/conflict-41790b9d.yaml)
  timeline:
  - seconds: 1.5
    lane: operator
    kind: fault
    text: operator crashes just after its 2nd update of deployments/scale
- summary: When operator's watch misses the 2nd DELETED of pods and expires, 1 Secret key is missing.
  scenario: operator/test_samples_are_made_and_edited
  fault: gap
  expected: things end as they do with no fault
  observed: 1 Secret key is missing
  proof: it fired
  plan: plans/gap-2c3d34cf.yaml
  replay: spurconform sweep --spur-target=target.yaml --spur-plan=spurconform-report/plans/gap-2c3d34cf.yaml
  sameSymptom: []
  timeline:
  - seconds: 1.5
    lane: operator
    kind: fault
    text: operator's watch misses the 2nd DELETED of pods and expires
- summary: When operator restarts and sees sites as they were just before the scenario's 2nd change, 1 Secret key is missing.
  scenario: operator/test_samples_are_made_and_edited
  fault: stale
  expected: things end as they do with no fault
  observed: 1 Secret key is missing
  proof: it fired
  plan: plans/stale-f08fc409.yaml
  replay: spurconform sweep --spur-target=target.yaml --spur-plan=spurconform-report/plans/stale-f08fc409.yaml
  sameSymptom: []
  timeline:
  - seconds: 1.5
    lane: operator
    kind: fault
    text: operator restarts and sees sites as they were just before the scenario's 2nd change
- summary: When operator never sees the state that sites get after the 2nd step "the samples are ready", 1 Secret key is missing.
  scenario: operator/test_samples_are_made_and_edited
  fault: hide
  expected: things end as they do with no fault
  observed: 1 Secret key is missing
  proof: it fired
  plan: plans/hide-67767b23.yaml
  replay: spurconform sweep --spur-target=target.yaml --spur-plan=spurconform-report/plans/hide-67767b23.yaml
  sameSymptom: []
  timeline:
  - seconds: 1.5
    lane: operator
    kind: fault
    text: operator never sees the state that sites get after the 2nd step "the samples are ready"
- summary: When operator restarts and its watch of sites is slow to open, 1 Secret key is missing.
  scenario: operator/test_samples_are_made_and_edited
  fault: watch-hang
  expected: things end as they do with no fault
  observed: 1 Secret key is missing
  proof: it fired
  plan: plans/watch-hang-da496be4.yaml
  replay: spurconform sweep --spur-target=target.yaml --spur-plan=spurconform-report/plans/watch-hang-da496be4.yaml
  sameSymptom: []
  timeline:
  - seconds: 1.5
    lane: operator
    kind: fault
    text: operator restarts and its watch of sites is slow to open
- summary: When the leader of operator is killed just after the change that comes after the 2nd step "the samples are ready",
    1 Secret key is missing.
  scenario: operator/test_samples_are_made_and_edited
  fault: desertion
  expected: things end as they do with no fault
  observed: 1 Secret key is missing
  proof: it fired
  plan: plans/desertion-1d19291d.yaml
  replay: spurconform sweep --spur-target=target.yaml --spur-plan=spurconform-report/plans/desertion-1d19291d.yaml
  sameSymptom: []
  timeline:
  - seconds: 1.5
    lane: operator
    kind: fault
    text: the leader of operator is killed just after the change that comes after the 2nd step "the samples are ready"
- summary: When a call to an optional webhook fails after the 2nd step "the samples are ready", 1 Secret key is missing.
  scenario: operator/test_samples_are_made_and_edited
  fault: webhook
  expected: things end as they do with no fault
  observed: 1 Secret key is missing
  proof: it fired
  plan: plans/webhook-1d19291d.yaml
  replay: spurconform sweep --spur-target=target.yaml --spur-plan=spurconform-report/plans/webhook-1d19291d.yaml
  known: the next release retries
  sameSymptom: []
  timeline:
  - seconds: 1.5
    lane: operator
    kind: fault
    text: a call to an optional webhook fails after the 2nd step "the samples are ready"
- summary: When the reply to the 1st RegisterAgent call is lost, 1 Secret key is missing.
  scenario: operator/test_samples_are_made_and_edited
  fault: lost-reply
  expected: things end as they do with no fault
  observed: 1 Secret key is missing
  proof: it fired
  plan: plans/lost-reply-a726cedd.yaml
  replay: spurconform sweep --spur-target=target.yaml --spur-plan=spurconform-report/plans/lost-reply-a726cedd.yaml
  sameSymptom: []
  timeline:
  - seconds: 1.5
    lane: operator
    kind: fault
    text: the reply to the 1st RegisterAgent call is lost
isReplay: false
complete: true
