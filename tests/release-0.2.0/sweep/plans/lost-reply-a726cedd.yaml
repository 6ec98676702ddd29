apiVersion: spurconform/v1
kind: SweepPlan
scenario: operator/test_samples_are_made_and_edited
component: operator
fault: lost-reply
call:
  route: controller
  method: RegisterAgent
occurrence: 1
