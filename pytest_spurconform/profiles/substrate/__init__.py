from pytest_spurconform.profiles import Profile, Route, Timing

PROFILE = Profile(
    name="substrate",
    prefix="SUB",
    rank=3,
    components=("controller", "worker"),
    timings={
        "notice": Timing(5, "the worker notices that sandbox-runtimes.json has changed"),
        "retry": Timing(30, "the worker's longest pause after a failed call"),
    },
    features={"keeps-runtimes": "a worker that has reported once stays ready through later trouble"},
    settings={"sandboxClass": "gvisor", "runtimesVolume": "runtimes"},
    routes={"registry": Route(via="worker", to="controller", port="grpc")},
    protocol="substrate",
    provisional=True,
)
