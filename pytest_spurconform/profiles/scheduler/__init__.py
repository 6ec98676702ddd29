from pytest_spurconform.profiles import Profile, Timing

PROFILE = Profile(
    name="scheduler",
    prefix="SCH",
    rank=4,
    components=("scheduler",),
    timings={"placement": Timing(30, "a pod is bound or called Unschedulable, a retry included")},
    features={"recovers-without-relist": "it stops using a deleted Node although its watch never said so"},
    settings={"schedulerName": "spurconform"},
)
