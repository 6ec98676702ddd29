from pytest_spurconform import Judge, Rollout, Substrate, requirement

from . import EARLY_READY


@requirement("SUB-1", source=EARLY_READY)
def test_worker_without_the_file_is_not_ready(substrate: Substrate) -> None:
    """A worker that has registered its capacity but has no sandbox-runtimes.json is not ready."""
    worker = substrate.worker_without_file()

    substrate.expect_stays_unready(worker, "it has no file", within=substrate.two_probes, and_inactive=True)


@requirement("SUB-2", source=EARLY_READY, judges=["worker"])
def test_worker_whose_report_fails_is_not_ready(substrate: Substrate, judge: Judge) -> None:
    """A worker whose report of its runtimes keeps failing is not ready, and tries again."""
    worker = substrate.worker_without_file()

    with judge.prerequisite("SUB-4"):
        outage = substrate.fail_reports(worker)

    substrate.expect_retry(worker, outage)
    substrate.expect_stays_unready(worker, "its reports fail")


@requirement("SUB-3", source=EARLY_READY, judges=["worker"])
def test_worker_refuses_workloads_until_it_has_reported(substrate: Substrate, judge: Judge) -> None:
    """Until its runtimes are on record, a worker refuses a valid workload with UNAVAILABLE."""
    worker = substrate.worker_without_file()
    substrate.expect_workload(worker, "UNAVAILABLE")

    with judge.prerequisite("SUB-4"):
        substrate.fail_reports(worker)
    substrate.expect_workload(worker, "UNAVAILABLE")


@requirement("SUB-4", source=EARLY_READY)
def test_worker_recovers_without_a_restart(substrate: Substrate) -> None:
    """Once the file arrives and its report gets through, the same process is ready and takes workloads."""
    [worker] = substrate.start_workers(1)
    epoch = substrate.expect_registered(worker).record.epoch

    substrate.fail_reports(worker).lift()

    substrate.expect_usable(worker, epoch)
    substrate.expect_workload(worker, "OK")


@requirement("SUB-5", source=EARLY_READY, judges=["worker"])
def test_bad_file_leaves_the_worker_unready_until_a_good_one(substrate: Substrate) -> None:
    """A missing, empty, half-written or foreign file leaves the worker unready, until a good one."""
    worker = substrate.worker_without_file()
    epoch = substrate.look(worker).record.epoch

    for flaw in substrate.bad_files:
        earlier = substrate.give_bad_file(worker, flaw)
        substrate.expect_stays_unready(worker, f"its file {flaw}", within=substrate.timings["notice"] * 2)
        if substrate.logs_bad_files:
            substrate.expect_complaint(worker, flaw, earlier)

    substrate.give_runtimes(worker)
    substrate.expect_ready(worker, epoch)


@requirement("SUB-6", source=EARLY_READY, judges=["worker"])
def test_bad_rollout_stalls_and_spares_the_old_workers(worker_rollout: Rollout, judge: Judge) -> None:
    """A rollout whose new workers get no runtimes stalls, and keeps the old workers that its strategy promises."""
    floor = worker_rollout.floor

    worker_rollout.begin_without_runtimes()
    result = worker_rollout.watch_to_its_end()

    judge.expect_that(
        f"the rollout stalls, and usable workers never fall below {floor}, the floor of the Deployment's strategy",
        result.has_stalled and result.fewest_usable >= floor,
        result,
    )


@requirement("SUB-7", source=EARLY_READY)
def test_restarted_worker_must_report_again(substrate: Substrate) -> None:
    """A restarted worker takes a higher epoch, loses its classes, and is unready until it has reported again."""
    [worker] = substrate.usable_workers(1)
    old_epoch = substrate.look(worker).record.epoch

    substrate.remove_file(worker)
    worker.restart()

    epoch = substrate.expect_registered(worker, above=old_epoch).record.epoch
    substrate.expect_answers(worker, 503, "until it reports again", bundle=None)
    substrate.give_runtimes(worker)
    substrate.expect_usable(worker, epoch)


@requirement("SUB-8", source=EARLY_READY, judges=["controller"])
def test_report_from_a_superseded_epoch_is_refused(substrate: Substrate, judge: Judge) -> None:
    """A report from a superseded epoch is refused with FAILED_PRECONDITION, and changes nothing."""
    worker = substrate.worker_without_file()
    old_epoch = substrate.look(worker).record.epoch
    worker.restart()
    before = substrate.wait_until_registered(worker, above=old_epoch).record

    code = substrate.report_as(worker, old_epoch)

    after = substrate.look(worker).record
    judge.expect_that(
        f"it is answered FAILED_PRECONDITION, and the record stays at epoch {before.epoch} with the same classes",
        (code, after.epoch, after.classes) == ("FAILED_PRECONDITION", before.epoch, before.classes),
        f"it was answered {code}, and the record is {after}",
    )


@requirement("SUB-9", source=EARLY_READY, judges=["worker"], feature="keeps-runtimes")
def test_worker_stays_ready_after_its_first_report(substrate: Substrate) -> None:
    """After its first report, a worker stays ready with its last classes when the file goes or a report fails."""
    [worker] = substrate.usable_workers(1)

    substrate.remove_file(worker)
    substrate.expect_answers(worker, 200, "after its file is removed", bundle="first")

    substrate.fail_reports(worker, bundle="second")
    substrate.expect_answers(worker, 200, "while a later report fails", bundle="first")
