from pytest_spurconform.profiles import Profile, Timing

PROFILE = Profile(
    name="kueue",
    prefix="KQ",
    rank=5,
    components=("operator",),
    timings={"follow": Timing(3, "a replica that does not lead has dealt with an event that it was sent")},
    features={"ungates-after-failover": "a new leader ungates pods that were created while nobody led"},
)
