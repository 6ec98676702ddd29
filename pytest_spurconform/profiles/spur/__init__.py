from pytest_spurconform import Profile, Route, Timing
from pytest_spurconform._base.paths import PACKAGE
from pytest_spurconform.profiles.shipped import with_shipped_files

PROFILE = with_shipped_files(
    Profile(
        name="spur",
        prefix="SPUR",
        rank=1,
        components=("controller", "operator"),
        timings={
            "heartbeat": Timing(30, "the operator's heartbeat period", "fact"),
            "lookup": Timing(5, "how long the agent looks for the SpurJob that carries a job id", "fact"),
            "late-label": Timing(
                1, "how long SPUR-11 delays the job-id label; well under `lookup`", "stimulus", floor=0.1
            ),
            "pending": Timing(15, "how long SPUR-9 watches a rejected job; two launches or more", "window"),
            "job": Timing(30, "a job's pod starts and ends, or its SpurJob's status follows"),
        },
        settings={"nodeLabel": "spur.amd.com/managed=true"},
        routes={
            "controller": Route(via="operator", to="controller", port="grpc"),
            "agent": Route(via="operator", to="operator", port="grpc"),
        },
        protocol=PACKAGE / "protocol" / "slurm.pb",
    ),
    presets=("spur",),
)
