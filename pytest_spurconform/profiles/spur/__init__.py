from pytest_spurconform.profiles import Profile, Route, Timing

PROFILE = Profile(
    name="spur",
    prefix="SPUR",
    rank=1,
    components=("controller", "operator"),
    timings={
        "heartbeat": Timing(30, "the operator's heartbeat period"),
        "lookup": Timing(5, "how long the agent looks for the SpurJob that carries a job id"),
        "late-label": Timing(1, "how long SPUR-11 delays the job-id label; well under `lookup`"),
        "job": Timing(30, "a job's pod starts and ends, or its SpurJob's status follows"),
    },
    settings={"nodeLabel": "spur.amd.com/managed=true"},
    routes={
        "controller": Route(via="operator", to="controller", port="grpc"),
        "agent": Route(via="operator", to="operator", port="grpc"),
    },
    protocol="slurm",
)
