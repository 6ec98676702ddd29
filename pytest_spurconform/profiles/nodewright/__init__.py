from pytest_spurconform import Profile, Timing
from pytest_spurconform.profiles.shipped import with_shipped_files

PROFILE = with_shipped_files(
    Profile(
        name="nodewright",
        prefix="NW",
        rank=2,
        components=("operator",),
        timings={
            "hold": Timing(
                7,
                "how long a held node is watched; at least three of the operator's passes",
                "window",
                floor=3,
            ),
            "rollout": Timing(60, "a free node goes through every stage of a package"),
            "drain-timeout": Timing(2, "the `drainConfig.timeout` that NW-26 sets", "stimulus", floor=0.2),
        },
        features={
            "node-warning-once": "a held Node gets its Warning once, not on every pass",
            "clears-while-paused": "a paused resource's Blocked condition is kept current",
            "quiet-log": "the log does not repeat itself during a steady hold",
            "clears-legacy-condition": "a Blocked condition under its old, prefixed type is removed too",
            "chart-crd": "the CRD ships in a chart too, and the target gives both copies",
            "drain-config": "the resource has `spec.drainConfig`",
        },
        settings={"group": "nodewright.nvidia.com", "kind": "NodeWright"},
    ),
    presets=("nodewright", "skyhook"),
)
