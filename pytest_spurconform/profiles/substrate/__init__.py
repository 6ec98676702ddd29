from pytest_spurconform import Profile, Route, Timing
from pytest_spurconform._base.paths import PACKAGE
from pytest_spurconform.profiles.shipped import with_shipped_files

PROFILE = with_shipped_files(
    Profile(
        name="substrate",
        prefix="SUB",
        rank=3,
        components=("controller", "worker"),
        timings={
            "notice": Timing(
                5, "the worker notices that sandbox-runtimes.json has changed", "window", floor=1
            ),
            "retry": Timing(30, "the worker's longest pause after a failed call", "fact"),
        },
        features={
            "keeps-runtimes": "a worker that has reported once stays ready through later trouble",
            "logs-bad-files": "a worker logs what is wrong with its sandbox-runtimes.json; SUB-5 then checks that",
            "refuses-unknown-fields": "a worker cannot use a file with an unknown field; SUB-5 then tries one",
            "shares-a-host-path": "a worker heeds only its own file, on a volume that also holds other workers'",
        },
        settings={
            "sandboxClass": "gvisor",
            "runtimesVolume": "runtimes",
            "runtimesFolder": "workers/{podUID}",
        },
        routes={"registry": Route(via="worker", to="controller", port="grpc")},
        protocol=PACKAGE / "protocol" / "substrate.pb",
        provisional=True,
    )
)
