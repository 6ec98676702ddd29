apiVersion: spurconform/v1
kind: SweepPlan
scenario: operator/test_samples_are_made_and_edited
component: operator
fault: conflict
call:
  verb: update
  group: apps
  resource: deployments
  subresource: scale
occurrence: 2
