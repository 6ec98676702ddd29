apiVersion: spurconform/v1
kind: SweepPlan
scenario: kueue/test_topology_aware_workloads_are_admitted
component: operator
fault: handover
step: workload-* is admitted
occurrence: 1
