apiVersion: spurconform/v1
kind: SweepPlan
scenario: operator/test_samples_are_made_and_edited
component: operator
fault: error
call: {verb: patch, group: careless.test, resource: notes, subresource: status}
