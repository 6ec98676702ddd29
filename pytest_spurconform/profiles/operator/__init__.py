from pytest_spurconform import Profile, Timing
from pytest_spurconform.profiles.shipped import with_shipped_files

PROFILE = with_shipped_files(
    Profile(
        name="operator",
        prefix="OP",
        rank=6,
        simulates_workloads=True,
        # Failed calls and lifecycles share their batches, and so do generated edits.
        lanes=[(), (22, 23, 24, 25), *((number,) for number in (4, 5, 6, 7, 8, 9, 15, 18, 19, 20, 32))],
        timings={
            "settle": Timing(60, "a sample becomes ready, or its deletion finishes; `recovery` is added"),
            "still": Timing(
                1, "nothing has changed, so the operator has done what it does at once", "window"
            ),
            "quiet": Timing(3, "the operator is watched for what it must not do", "window"),
        },
        features={
            "repairs-children": "a child that someone deletes or changes is put back",
            "ready-after-sync": "it is ready only once its first lists have been answered",
            "pauses": "the label, annotation or field in `pause` stops its work on a sample",
            "upgrades": "it takes over from the build in `upgradesFrom`",
            "hides-conflicts": "a routine conflict is not shown to the user",
            "removes-metadata": "a label or annotation that leaves the spec leaves the children",
            "status-follows-pods": "it does not say ready while none of its pods is",
            "follows-references": "a change to a Secret or ConfigMap that a sample names reaches its children",
        },
    )
)
