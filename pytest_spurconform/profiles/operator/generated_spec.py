"""A sample with changes, and the scenarios that try it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pytest_spurconform import specs
from pytest_spurconform.engine.plan import digest
from pytest_spurconform.engine.scenario import Action, Scenario, do
from pytest_spurconform.history.records import Json
from pytest_spurconform.profiles.operator import scenarios
from pytest_spurconform.profiles.operator.samples import as_data
from pytest_spurconform.testing.objects import title_of

_LONGEST_VALUE = 80


@dataclass(frozen=True)
class Spec:
    sample: Json
    candidate: specs.Candidate

    def __hash__(self) -> int:
        return hash(self.candidate)

    @property
    def of(self) -> str:
        return title_of(self.sample)

    @property
    def base(self) -> list[Json]:
        return as_data(self.candidate.base)

    @property
    def changes(self) -> list[Json]:
        return as_data([*self.candidate.base, *self.candidate.changes])

    @property
    def before(self) -> Scenario:
        return fresh(self.of, self.base, self._needs)

    @property
    def after(self) -> Scenario:
        return fresh(self.of, self.changes, self._needs).model_copy(
            update={"about": f"{self.of} is made {self._with}"}
        )

    @property
    def short_life(self) -> Scenario:
        return self._scenario("made and deleted", self.after.about, *self.after.actions, *scenarios.DELETE)

    @property
    def there_and_back(self) -> Scenario:
        actions = [
            *self.before.actions,
            do("change", of=self.of, changes=self.changes),
            do("compare", like=self.after),
            do("change", of=self.of, changes=self.base),
            do("compare", like=self.before),
        ]
        return self._scenario("edited", f"{self.of} is edited {self._to}, and back", *actions)

    @property
    def hasty_edits(self) -> list[Scenario]:
        """Each comes while the operator is still at the change before."""
        create, wait = self.before.actions
        there, back = (do("change", of=self.of, changes=changes) for changes in (self.changes, self.base))
        early = [create, do("until_it_begins"), there, do("compare", like=self.after)]
        undone = [create, wait, there, do("until_it_begins"), back, do("compare", like=self.before)]
        return [
            self._scenario("edited early", f"{self.of} is edited {self._to} before it is ready", *early),
            self._scenario("undone early", f"{self.of} is edited {self._to}, and back in mid-work", *undone),
        ]

    @property
    def broken_and_mended(self) -> Scenario:
        action = do("break_and_mend", of=self.of, changes=as_data(self.candidate.changes), base=self.base)
        about = f"{self.of} is edited {self._to}, its new pods crash, and the edit is undone"
        made = self._scenario("mended", about, *self.before.actions, action)
        return made.model_copy(update={"is_generated": False})  # its spec is known to work

    def smaller(self) -> Iterator["Spec"]:
        before = specs.applied(self.sample, self.candidate.base)
        for changes in specs.halves(
            specs.changes_between(before, specs.applied(before, self.candidate.changes))
        ):
            yield Spec(self.sample, replace(self.candidate, changes=changes))

    @property
    def _needs(self) -> list[str]:
        return [title_of(obj) for obj in self.candidate.needs]

    @property
    def _with(self) -> str:
        parts = [
            f"no {specs.dotted(one.path)}"
            if one.is_removal
            else f"{specs.dotted(one.path)} = {_shown(one.value)}"
            for one in self.candidate.changes
        ]
        return f"with {' and '.join(parts)}"

    @property
    def _to(self) -> str:
        before = specs.applied(self.sample, self.candidate.base)
        parts = [
            f"in {specs.dotted(one.path)} from {_shown(specs.value_at(before, one.path))} to {_shown(one.value)}"
            for one in self.candidate.changes
        ]
        return " and ".join(parts)

    def _scenario(self, what: str, about: str, *actions: Action) -> Scenario:
        name = f"{self.of} {what} {digest(self.base, self.changes)}"
        return scenarios.scenario(name, about, *actions, is_generated=True)


def fresh(of: str, changes: list[Json], needs: Sequence[str] = ()) -> Scenario:
    actions = [do("create", of=of, changes=changes, needs=list(needs)), do("ready_if_it_can")]
    return scenarios.scenario(
        f"{of} made {digest(changes, list(needs))}", f"{of} is made", *actions, is_generated=True
    )


def _shown(value: object) -> str:
    text = "unset" if value is None else json.dumps(value, default=str)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
