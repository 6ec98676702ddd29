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
            "poll": Timing(5, "how often the operator reads a job's state", "fact"),
            "retry": Timing(60, "the operator's longest pause before it tries a failed step again", "fact"),
            "late-label": Timing(
                1, "how long SPUR-11 delays the job-id label; well under `lookup`", "stimulus", floor=0.1
            ),
            "pending": Timing(15, "how long SPUR-9 watches a rejected job; two launches or more", "window"),
            "quiet": Timing(2, "how long a job is watched for a step that it must not take", "window"),
            "job": Timing(30, "a job's pod starts and ends, or its SpurJob's status follows"),
        },
        features={
            "retries-failed-calls": "one failed report, status write or Pod deletion is made up for",
            "survives-broken-watches": "it catches up with Nodes and Pods after a watch is cut or expires",
            "submits-once": "a SpurJob runs as one job although a reply is lost or the operator crashes",
            "notices-lost-jobs": "a SpurJob whose job the controller has lost ends, or is submitted again",
            "names-peers": "`SPUR_PEER_NODES` holds the DNS names of a job's Pods",
            "tells-nodes-apart": "Nodes whose names differ only in punctuation do not share a Pod",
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
