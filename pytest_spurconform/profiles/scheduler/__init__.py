from pytest_spurconform import Profile, Timing
from pytest_spurconform.profiles.shipped import with_shipped_files

PROFILE = with_shipped_files(
    Profile(
        name="scheduler",
        prefix="SCH",
        rank=4,
        components=("scheduler",),
        timings={"placement": Timing(30, "a pod is bound or called Unschedulable, a retry included")},
        features={
            "recovers-without-relist": "it stops using a deleted Node although its watch never said so",
            "evicts-after-not-found": "it stops using a Node that the API server keeps saying it cannot find",
        },
        settings={"schedulerName": "spurconform"},
    ),
    presets=("kube-scheduler",),
)
