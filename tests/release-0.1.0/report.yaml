apiVersion: spurconform/v1
kind: ConformanceReport
date: '2026-12-25T06:58:07+00:00'
suiteVersion: 0.1.0
implementation:
  organization: ROCm
  project: spur
  version: 4cc3da8
  url: https://github.com/ROCm/spur
kubernetes:
  cluster: local
  version: v1.34.3
timingScale: 1.0
verdict: nonconformant
profiles:
- name: spur
  verdict: nonconformant
  provisional: false
  features: []
  components:
  - name: controller
    origin: spur
    artifact: spurctld
    digest: sha256:a01289ca03b7b2e7ce840fed6317db2ae1bf2ff9f10f9e7c886dba1e52e71ee5
  - name: operator
    origin: spur
    artifact: spur-k8s-operator
    digest: sha256:e8c0a10f368c541a5ed14c770f32ae74bfc5b9d1440edec237b899b71fed08bf
  timingOverrides: {}
results:
- id: SPUR-1
  profile: spur
  level: core
  outcome: passed
  seconds: 0.35
  title: Labelled Nodes, and only those, are registered as idle with their resources.
  link: https://github.com/ROCm/spur/issues/809
- id: SPUR-2
  profile: spur
  level: core
  outcome: failed
  seconds: 75.34
  title: A node that the controller has forgotten is registered again.
  link: https://github.com/ROCm/spur/issues/809
  faults:
  - description: node-rsgrws is removed from the controller
    proof: DeregisterNode answered OK
  expected: node-rsgrws is registered again after a refused heartbeat, within 75 s (2 x heartbeat + reaction)
  observed: the controller answered NOT_FOUND to 2 heartbeats of node-rsgrws, and the operator sent no RegisterAgent for it;
    the controller does not know node-rsgrws
  rerun: pytest -m conformance --spur-target=spur --spur-var=version=4cc3da8 --spur-only=SPUR-2
- id: SPUR-3
  profile: spur
  level: core
  outcome: skipped
  seconds: 0
  title: After the controller loses its state, every node returns and a new job completes.
  link: https://github.com/ROCm/spur/issues/809
- id: SPUR-4
  profile: spur
  level: core
  outcome: skipped
  seconds: 0
  title: A forgotten node returns with its latest resources, not its first.
  link: https://github.com/ROCm/spur/issues/809
- id: SPUR-5
  profile: spur
  level: core
  outcome: skipped
  seconds: 0
  title: A Node deleted from Kubernetes is not brought back after its removal from the controller.
  link: https://github.com/ROCm/spur/issues/809
- id: SPUR-6
  profile: spur
  level: core
  outcome: skipped
  seconds: 0
  title: A heartbeat that fails for another reason than NOT_FOUND causes no registration.
  link: https://github.com/ROCm/spur/issues/809
- id: SPUR-7
  profile: spur
  level: core
  outcome: failed
  seconds: 5.08
  title: The agent answers NOT_FOUND, naming the label, for a job that no SpurJob carries.
  link: https://github.com/ROCm/spur/issues/809
  faults:
  - description: LaunchJob names a job, and no SpurJob is labelled spur.amd.com/job-id=4000000
    proof: 'LaunchJob answered DEADLINE_EXCEEDED: namespace lookup for spur.amd.com/job-id=4000000 timed out after 5s'
  expected: NOT_FOUND, with a message that names spur.amd.com/job-id=4000000
  observed: 'LaunchJob answered DEADLINE_EXCEEDED: namespace lookup for spur.amd.com/job-id=4000000 timed out after 5s'
  rerun: pytest -m conformance --spur-target=spur --spur-var=version=4cc3da8 --spur-only=SPUR-7
- id: SPUR-8
  profile: spur
  level: core
  outcome: skipped
  seconds: 0
  title: An agent's refusal reads `agent rejected launch`, and its message is in the controller's log.
  link: https://github.com/ROCm/spur/issues/809
- id: SPUR-9
  profile: spur
  level: core
  outcome: failed
  seconds: 5.16
  title: A job submitted straight to the controller stays pending as rejected, with no Pod.
  link: https://github.com/ROCm/spur/issues/809
  faults:
  - description: a job with no SpurJob reaches the operator's agent
    proof: 'LaunchJob(job_id=1, target_node=node-ftbnvx) -> DEADLINE_EXCEEDED: namespace lookup for spur.amd.com/job-id=1
      timed out after 5s'
  expected: the job is PENDING and its reason says 'agent rejected launch'
  observed: 'the job is PENDING with reason ''JobLaunchFailure (dispatch confirmation failed: 0 of 1 nodes confirmed)'''
  rerun: pytest -m conformance --spur-target=spur --spur-var=version=4cc3da8 --spur-only=SPUR-9
- id: SPUR-10
  profile: spur
  level: core
  outcome: skipped
  seconds: 0
  title: An agent that really is down reads `agent unreachable`, not a rejection.
  link: https://github.com/ROCm/spur/issues/717
- id: SPUR-11
  profile: spur
  level: core
  outcome: skipped
  seconds: 0
  title: A launch that arrives before the job-id label waits for it and succeeds.
  link: https://github.com/ROCm/spur/issues/809
- id: SPUR-12
  profile: spur
  level: core
  outcome: passed
  seconds: 6.88
  title: A SpurJob's Pod runs in its namespace, the job completes, and deleting it leaves nothing.
  link: https://github.com/ROCm/spur/tree/main/tests/k8s/e2e
