apiVersion: spurconform/v1
kind: SweepPlan
scenario: operator/test_samples_are_made_and_edited
component: operator
fault: gap
event:
  resource: pods
  event: DELETED
occurrence: 2
