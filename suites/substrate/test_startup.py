from pytest_spurconform import Substrate, requirement

from . import EARLY_READY


@requirement("SUB-10", source=EARLY_READY, judges=["worker"], edition=2)
def test_worker_whose_registration_fails_is_not_ready(substrate: Substrate) -> None:
    """A worker with a good file whose RegisterWorker keeps failing is not ready, until a retry gets through."""
    worker, outage = substrate.worker_that_cannot_register()

    substrate.expect_stays_unready(worker, "its registrations fail", within=substrate.timings["notice"] * 2)
    substrate.expect_workload(worker, "UNAVAILABLE")
    substrate.expect_retry(worker, outage, "registration")

    outage.lift()
    epoch = substrate.expect_registered(worker).record.epoch
    substrate.expect_ready(worker, epoch)


@requirement("SUB-11", source=EARLY_READY, judges=["worker"], feature="shares-a-host-path", edition=2)
def test_file_of_another_worker_does_not_make_it_ready(substrate: Substrate) -> None:
    """The file that another worker has on the same hostPath leaves a worker unready, until it gets its own."""
    worker = substrate.worker_without_file()
    epoch = substrate.look(worker).record.epoch

    substrate.leave_foreign_file(worker)
    substrate.expect_stays_unready(worker, "only another has a file", within=substrate.timings["notice"] * 2)

    substrate.give_runtimes(worker)
    substrate.expect_ready(worker, epoch)


@requirement("SUB-12", source=EARLY_READY, judges=["worker"], feature="refuses-unknown-fields", edition=2)
def test_unknown_field_leaves_the_worker_unready(substrate: Substrate) -> None:
    """A file with an unknown field leaves the worker unready."""
    worker = substrate.worker_without_file()

    substrate.give_bad_file(worker, "has an unknown field")

    substrate.expect_stays_unready(
        worker, "it cannot know what its file means", substrate.timings["notice"] * 2
    )


@requirement("SUB-13", source=EARLY_READY, judges=["worker"], feature="logs-bad-files", edition=2)
def test_bad_file_is_logged(substrate: Substrate) -> None:
    """A worker logs what is wrong with its file, in other words when something else is."""
    worker = substrate.worker_without_file()

    for flaw in ("is half written", "is for another class"):
        substrate.expect_complaint(worker, flaw, substrate.give_bad_file(worker, flaw))
