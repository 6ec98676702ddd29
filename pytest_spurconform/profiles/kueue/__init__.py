from pytest_spurconform import Profile, Timing
from pytest_spurconform.profiles.shipped import with_shipped_files

PROFILE = with_shipped_files(
    Profile(
        name="kueue",
        prefix="KQ",
        rank=5,
        components=("operator",),
        timings={
            "follow": Timing(3, "a replica has dealt with an event that it was sent", "window", floor=1)
        },
        features={"ungates-after-failover": "a new leader ungates pods that were created while nobody led"},
    ),
    presets=("kueue",),
)
