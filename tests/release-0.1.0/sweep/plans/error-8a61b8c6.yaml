apiVersion: spurconform/v1
kind: SweepPlan
scenario: spur/test_nodes_come_change_and_go
component: operator
fault: error
call:
  route: controller
  method: RegisterAgent
occurrence: 1
