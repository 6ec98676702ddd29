apiVersion: spurconform/v1
kind: SweepPlan
scenario: operator/test_samples_are_made_and_edited
component: operator
fault: hide
step: the samples are ready
occurrence: 2
resource: sites
waits: 1
