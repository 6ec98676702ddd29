apiVersion: spurconform/v1
kind: SweepPlan
scenario: operator/test_samples_are_made_and_edited
component: operator
fault: stale
step: the samples are ready
occurrence: 2
resource: sites
edit: 2
side: before
