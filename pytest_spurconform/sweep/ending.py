"""What follows a scenario's last step: the wait for rest, and the oracles."""

import itertools
import time
from collections.abc import Callable, Sequence

from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.history.records import Output
from pytest_spurconform.oracles import alarms, crashes, edits, end_state, leaders, lifetimes, rest
from pytest_spurconform.oracles.symptom import Symptom
from pytest_spurconform.sweep.observer import Observer
from pytest_spurconform.sweep.pacer import Pacer
from pytest_spurconform.sweep.picture import Picture
from pytest_spurconform.testing.trial import Trial

_STILL_SECONDS = 1  # an extra object takes a moment to appear
_LOOP_SECONDS = 3  # the shortest look that tells a loop from a few retries
_SAME_END = "things end as they do with no fault"


class Ending:
    """Make it before the scenario's fixtures run. `ignored` holds the target's `ignoredFields`."""

    def __init__(
        self, trial: Trial, observer: Observer, clean: Sequence[Picture], ignored: Sequence[str]
    ) -> None:
        self._trial = trial
        self._history = trial.history
        self._observer = observer
        self._clean = clean
        self._ignored = ignored
        self.not_compared = [*ignored, *(field for picture in clean for field in picture.restless)]
        self._earlier_lines: set[str] = set()
        for component in trial.deployment.components.values():
            self._earlier_lines.update(component.log().splitlines())

    def of_clean_run(self, pacer: Pacer, *, is_thorough: bool) -> Picture:
        """A thorough look lasts for as long as the build may take to react."""
        timings = self._trial.judge.timings
        seconds = [_LOOP_SECONDS, *(picture.tail_seconds * 1.5 for picture in self._clean)]
        if is_thorough:
            seconds.append(min(timings["reaction"].seconds, timings["recovery"].seconds))
        window = max(seconds)
        longest = timings["reaction"] + Deadline(window, "rest")
        ended = time.monotonic()
        pacer.before_step()
        has_rested = self._trial.judge.observe(lambda: pacer.seconds_at_rest() >= window, longest)
        now = time.monotonic()
        self._complete_history()
        start = now - (window if has_rested else longest.seconds * 2 / 3)
        restless = [] if has_rested else sorted(rest.changing_fields(self._history, start, self.not_compared))
        steps = [step.time for step in pacer.steps]
        activity = rest.activity(self._history, [*self.not_compared, *restless])
        marks = sorted([*steps, *(when for when in activity if when > steps[0])])
        return Picture(
            end=end_state.state_of(self._history),
            lives=lifetimes.lifetimes_of(self._history),
            symptoms=[*self._incidents(), *rest.restlessness(self._history, start, now, self._ignored)],
            restless=restless,
            longest_silence=max((later - earlier for earlier, later in itertools.pairwise(marks)), default=0),
            tail_seconds=max(marks[-1] - ended, 0),
        )

    def of_disturbed_run(self, pacer: Pacer, excuses: Callable[[Symptom], bool]) -> list[Symptom]:
        """What is wrong once the build has put right all that it will."""
        usual = {symptom.key for picture in self._clean for symptom in picture.symptoms}
        waiter = self._trial.deployment.context.waiter
        began = time.monotonic()

        def unexcused(symptoms: list[Symptom]) -> list[Symptom]:
            return [symptom for symptom in symptoms if symptom.key not in usual and not excuses(symptom)]

        def is_decided() -> bool:
            watched = time.monotonic() - began
            if watched >= _LOOP_SECONDS and unexcused(self._loops(began)):
                return watched >= 2 * _LOOP_SECONDS and not pacer.is_patient
            if watched < _LOOP_SECONDS and rest.has_written(self._history, time.monotonic() - _STILL_SECONDS):
                return False
            return pacer.seconds_at_rest() >= _STILL_SECONDS and not unexcused(self._differences())

        within = waiter.deadline(None)
        with waiter.step(_SAME_END, within):
            waiter.until(is_decided, within)
        loops = self._loops(began)
        self._complete_history()
        lives = lifetimes.lifetimes_of(self._history)
        remade = lifetimes.remade([picture.lives for picture in self._clean], lives, self.not_compared)
        return unexcused([*self._incidents(), *remade, *self._differences(), *loops])

    def _differences(self) -> list[Symptom]:
        expected = [picture.end for picture in self._clean]
        return end_state.differences(expected, end_state.state_of(self._history), self.not_compared)

    def _loops(self, since: float) -> list[Symptom]:
        now = time.monotonic()
        if now - since < _LOOP_SECONDS:
            return []
        return rest.restlessness(self._history, now - _LOOP_SECONDS, now, self.not_compared)

    def _incidents(self) -> list[Symptom]:
        history = self._history
        return [
            *crashes.crashes(history),
            *leaders.writes_without_the_lease(history),
            *edits.overwritten(history),
            *alarms.alarms(history),
        ]

    def _complete_history(self) -> None:
        self._trial.deployment.flush()
        self._observer.catch_up()
        for name, component in self._trial.deployment.components.items():
            lines = [line for line in component.log().splitlines() if line not in self._earlier_lines]
            self._history.append(Output(time=time.monotonic(), component=name, text="\n".join(lines)))
