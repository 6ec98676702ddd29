from pytest_spurconform import Judge, Nodes, Objects, Spur, requirement

TENANCY = "ROCm/spur#687"


@requirement("SPUR-21", source="ROCm/spur#69", edition=2)
def test_each_pod_has_its_own_rank(spur: Spur, judge: Judge) -> None:
    """The Pods of a job on two nodes have the ranks 0 and 1."""
    spur.add_nodes(2)

    job = spur.jobs.start(nodes=2, tasksPerNode=2)  # so that a task's number is not its node's

    ranks = [spur.pods.variable(pod, "SPUR_NODE_RANK") for pod in spur.pods.of(job)]
    judge.expect_that("SPUR_NODE_RANK is 0 and 1", set(ranks) == {"0", "1"}, f"the ranks are {ranks}")


@requirement("SPUR-22", source="ROCm/spur#85", edition=2)
def test_host_access_reaches_the_pod(spur: Spur, judge: Judge) -> None:
    """A SpurJob's `hostNetwork` and `hostIpc` are set on its Pod."""
    spur.pods.require_admitted(hostNetwork=True, hostIPC=True)
    spur.add_node()

    [pod] = spur.pods.of(spur.jobs.start(hostNetwork=True, hostIpc=True))

    lacking = [field for field in ("hostNetwork", "hostIPC") if not pod["spec"].get(field)]
    judge.expect_that("the Pod has hostNetwork and hostIPC", not lacking, f"it lacks {' and '.join(lacking)}")


@requirement("SPUR-23", source="ROCm/spur#162", judges=["operator"], edition=2)
def test_repeated_launch_succeeds(spur: Spur) -> None:
    """A launch that is sent again succeeds, and makes no second Pod."""
    spur.add_node()
    job = spur.jobs.start()

    answer = spur.agent.launch_again(job)

    spur.agent.expect_answer(job, answer, "OK")


@requirement("SPUR-24", source=TENANCY, judges=["operator"], edition=2)
def test_launch_for_an_ambiguous_label_is_refused(spur: Spur) -> None:
    """The agent answers FAILED_PRECONDITION for a job id that two SpurJobs carry."""
    spur.add_node()
    job = spur.jobs.start()

    with spur.agent.copy_of(job):
        answer = spur.agent.launch_again(job)

    spur.agent.expect_answer(job, answer, "FAILED_PRECONDITION")


@requirement("SPUR-25", source=TENANCY, judges=["operator"], edition=2)
def test_launch_outside_the_allocation_is_refused(spur: Spur) -> None:
    """The agent answers PERMISSION_DENIED for a node that is not among the job's `assignedNodes`."""
    spur.add_node()
    job = spur.jobs.start()
    spur.jobs.wait_until_shown_running(job)

    answer = spur.agent.launch_again(job, on=spur.add_node())

    spur.agent.expect_answer(job, answer, "PERMISSION_DENIED")


@requirement("SPUR-26", source="ROCm/spur#550", judges=["controller"], edition=2)
def test_job_is_pending_until_every_node_confirms(spur: Spur, judge: Judge) -> None:
    """A job stays pending until every node has confirmed its launch."""
    job_id = spur.agent.apply_job_with_last_launch_held(spur.add_nodes(2))

    def has_moved_on() -> object:
        job = spur.client.job(job_id)
        return job.state != "PENDING" and job

    judge.expect_never("the job stays PENDING", has_moved_on, judge.timings["quiet"])


@requirement("SPUR-27", source="ROCm/spur#807", judges=["operator"], feature="names-peers", edition=2)
def test_peers_are_the_pods_dns_names(spur: Spur, judge: Judge) -> None:
    """`SPUR_PEER_NODES` holds the DNS name of each of the job's Pods, in order of rank."""
    spur.add_nodes(2)

    pods = spur.pods.of(spur.jobs.start(nodes=2))

    pods.sort(key=lambda pod: spur.pods.variable(pod, "SPUR_NODE_RANK") or "")
    wanted = [f"{pod['spec'].get('hostname')}.{pod['spec'].get('subdomain')}" for pod in pods]
    for pod in pods:
        peers = spur.pods.variable(pod, "SPUR_PEER_NODES") or ""
        # The rest of a name depends on the cluster.
        found = [".".join(peer.split(".")[:2]) for peer in peers.split(",")]
        judge.expect_that(f"the peers are {' and '.join(wanted)}", found == wanted, f"they are {peers!r}")


@requirement("SPUR-28", source="ROCm/spur#873", judges=["operator"], feature="tells-nodes-apart", edition=2)
def test_nodes_with_alike_names_do_not_share_a_pod(spur: Spur, nodes: Nodes, objects: Objects) -> None:
    """On the Nodes `a.b` and `a-b`, no launch is confirmed without a Pod of its own."""
    name = objects.name("node")
    both = [nodes.create(name), nodes.create(name.replace("-", "."))]
    spur.wait_until_idle(*both)

    spur.jobs.apply(nodes=2)

    spur.agent.expect_pod_for_each_confirmed_launch(both)
