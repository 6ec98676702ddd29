apiVersion: spurconform/v1
kind: SweepPlan
scenario: operator/test_samples_are_made_and_edited
component: operator
fault: error
call:
  verb: update
  group: apps
  resource: deployments
  subresource: scale
occurrence: 4
