"""Judgements of what becomes of the samples' children."""

import time
from collections.abc import Callable, Iterator

from pytest_spurconform.history.records import ApiCall, Json, Observed
from pytest_spurconform.oracles import end_state, family, objects
from pytest_spurconform.profiles.operator import working
from pytest_spurconform.profiles.operator.causes import with_usual_cause
from pytest_spurconform.profiles.operator.instances import Instances
from pytest_spurconform.profiles.operator.runs import Runs
from pytest_spurconform.profiles.operator.stories import LIFE
from pytest_spurconform.sweep.clean_run import is_write
from pytest_spurconform.testing.requirement import NotApplicable

_WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet")


class Children:
    """Those that the samples have now, but for Jobs and other tasks."""

    def __init__(self, runs: Runs, samples: Instances) -> None:
        runs.catch_up()
        self._runs = runs
        self._samples = samples
        self._judge = samples.trial.judge
        self._history = samples.trial.history
        self._kube = samples.trial.deployment.kube
        self._since = time.monotonic()
        self._lasting = [child for child in samples.children() if not family.is_task(child)]

    @property
    def direct(self) -> list[Observed]:
        """Those that the operator made itself."""
        made = {change.uid for change in family.made_by_components(self._history, self._samples.made_at)}
        found = [child for child in self._lasting if child.uid in made]
        if not found:
            raise NotApplicable("the operator makes no lasting object for these samples")
        return found

    def expect_none_replaced(self, *, pods_may_roll: bool = False, usually: str) -> None:
        def harm(child: Observed, path: objects.Path) -> str | None:
            if not path:
                return None if pods_may_roll and child.kind == "Pod" else "is deleted"
            rolls_pods = child.kind in _WORKLOADS and path[:2] == ("spec", "template")
            return f"gets another {objects.dotted(path)}" if rolls_pods and not pods_may_roll else None

        self._expect_no(
            "no child is replaced" if pods_may_roll else "no child is replaced or rolled", harm, usually
        )

    def expect_untouched(self, *, usually: str) -> None:
        """A child outside the samples' namespaces may be shared, so it must only stay."""
        homes = self._samples.homes

        def harm(child: Observed, path: objects.Path) -> str | None:
            if not path:
                return "is deleted"
            is_at_home = child.object["metadata"].get("namespace") in homes
            return f"gets another {objects.dotted(path)}" if is_at_home else None

        self._expect_no("the first samples' children are left alone", harm, usually)

    def expect_the_like_in(self, namespace: str) -> None:
        homes = self._samples.homes
        wanted = {child.kind for child in self._lasting if child.object["metadata"].get("namespace") in homes}

        def lacking() -> list[str]:
            alive = objects.alive(self._history)
            return sorted(
                wanted - {one.kind for one in alive if one.object["metadata"].get("namespace") == namespace}
            )

        self._judge.expect(
            "the namesakes get children of their own",
            lambda: not lacking(),
            observed=lambda: (
                f"the first samples have a {', '.join(lacking())}, and their namesakes have none"
            ),
        )

    def expect_gone(self, *, usually: str) -> None:
        retained = {kind.casefold() for kind in self._runs.spec.retains}

        def left() -> list[str]:
            owed = [child for child in self._samples.children() if not family.is_kept_by_kubernetes(child)]
            return [family.title(child) for child in owed if child.kind.casefold() not in retained]

        self._judge.expect(
            "no child is left",
            lambda: not left(),
            self._judge.timings["settle"],
            lambda: with_usual_cause(f"still there: {', '.join(left())}", usually),
        )

    def expect_each_back_after_deletion(self, *, usually: str) -> None:
        for child in self.direct:
            self._expect_back(child, usually)

    def expect_each_back_after_a_change(self, *, usually: str) -> None:
        for child in self.direct:
            now = self._kube.refresh(child.object) or child.object
            for section, key, wrong in _tamperings(now):
                self._expect_undone(child, section, key, now[section][key], wrong, usually)

    def delete_one(self) -> None:
        self._kube.delete(self.direct[0].object)

    def expect_no_work(self, *, usually: str) -> None:
        """It may still write to the samples themselves, as to say that they are paused."""
        own = {self._kube.resource(obj["apiVersion"], obj["kind"]).plural for obj in self._samples.subjects}

        def work() -> str | None:
            writes = [call for call in self._history.of(ApiCall, self._since) if is_write(call)]
            done = [call for call in writes if call.has_succeeded and not call.changed_nothing]
            found = [call.subject for call in done if call.resource not in own]
            return with_usual_cause(f"it went on to {found[0]}", usually) if found else None

        self._judge.expect_never("the operator starts nothing", work, self._judge.timings["quiet"])

    def expect_the_usual_end(self, *, usually: str) -> None:
        clean = [picture.end for picture in self._runs.journal(LIFE).pictures()]

        def differences() -> list[str]:
            found = end_state.differences(clean, end_state.state_of(self._history), self._samples.restless)
            return [symptom.text for symptom in found]

        self._judge.expect(
            "things end as they do with no pause",
            lambda: not differences(),
            self._judge.timings["settle"],
            lambda: with_usual_cause("\n".join(differences()), usually),
        )

    def _expect_no(
        self, what: str, harm: Callable[[Observed, objects.Path], str | None], usually: str
    ) -> None:
        def violation() -> str | None:
            for child, path in family.changes_to(
                self._history, self._since, self._lasting, self._samples.restless
            ):
                if found := harm(child, path):
                    return with_usual_cause(f"{family.title(child)} {found}", usually)
            return None

        self._judge.expect_never(what, violation, self._judge.timings["quiet"])

    def _expect_back(self, child: Observed, usually: str) -> None:
        began = time.monotonic()
        self._kube.delete(child.object)
        self._judge.fault(f"{family.title(child)} is deleted", "the API server accepted the deletion")
        self._judge.expect(
            f"{family.title(child)} is made again",
            lambda: any(one.kind == child.kind for one in family.made_by_components(self._history, began)),
            observed=lambda: with_usual_cause("it stays away", usually),
        )
        self._rest()

    def _expect_undone(
        self, child: Observed, section: str, key: str, right: object, wrong: object, usually: str
    ) -> None:
        field = f"{section}.{key} of {family.title(child)}"
        self._kube.patch(child.object, {section: {key: wrong}})
        self._judge.fault(f"{field} is changed", "the API server accepted the patch")
        self._judge.expect(
            f"{field} is put back",
            lambda: (self._kube.refresh(child.object) or {}).get(section, {}).get(key) == right,
            observed=lambda: with_usual_cause("it stays as someone else left it", usually),
        )
        self._rest()

    def _rest(self) -> None:
        working.await_rest(self._samples.trial, self._judge.timings["still"], self._samples.restless)


def _tamperings(obj: Json) -> Iterator[tuple[str, str, object]]:
    """A field that an operator surely set, with a wrong value for it."""
    if obj["kind"] == "ConfigMap" and obj.get("data") and not obj.get("immutable"):
        yield "data", next(iter(obj["data"])), "changed by someone else"
    elif obj["kind"] in ("Deployment", "StatefulSet"):
        yield "spec", "replicas", obj["spec"]["replicas"] + 1
