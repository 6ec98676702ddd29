"""Faults that show with no fault injected."""

import time
import uuid

from pytest_spurconform.reference.common.informer import Key
from pytest_spurconform.reference.common.kube import Json, Resource
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.mutants.operator import correct
from pytest_spurconform.reference.operator.operator import children
from pytest_spurconform.reference.operator.operator.children import CONFIG_MAPS, Child, Surroundings
from pytest_spurconform.reference.operator.operator.manager import Manager
from pytest_spurconform.reference.operator.operator.reconciler import Reconciler

does_nothing = Mutant(
    "operator-does-nothing",
    "Starts, watches and leads, but reconciles nothing.",
    {"OP-1": "the operator wrote nothing"},
    does_nothing=True,
)


@does_nothing.replaces(Manager, "reconcile")
async def _skip_the_pass(self: Manager, key: Key) -> None:
    pass


never_updates_children = Mutant(
    "never-updates-children", "Makes children, and never changes one.", {"OP-1": "the operator wrote nothing"}
)


@never_updates_children.replaces(Reconciler, "correct")
async def _leave_it(self: Reconciler, resource: Resource, present: Json, wanted: Json) -> None:
    pass


counts_passes = Mutant(
    "counts-its-passes", "Writes a counter into the status on every pass.", {"OP-2": "hot loop"}
)


@counts_passes.replaces(Reconciler, "status_of")
def _with_a_counter(self: Reconciler, site: Json) -> Json:
    time.sleep(0.05)
    return correct.status_of(self, site) | {"passes": site.get("status", {}).get("passes", 0) + 1}


posts_on_every_pass = Mutant(
    "posts-on-every-pass", "Posts an Event on each periodic pass.", {"OP-3": "Synced Events pile up"}
)


@posts_on_every_pass.replaces(Manager, "reconcile")
async def _pass_and_post(self: Manager, key: Key) -> float | None:
    await correct.reconcile_key(self, key)
    if key not in self.sites.objects:
        return None
    await correct.post_event(self.reconciler, self.sites.objects[key], "Normal", "Synced")
    return 0.4


salts_revision = Mutant(
    "salts-the-revision",
    "Each process hashes the pod template with a salt of its own.",
    {"OP-4": "gets another spec.template"},
)
_SALT = uuid.uuid4().hex[:8]


@salts_revision.replaces(children, "revision")
def _salted(site: Json) -> str:
    return f"{_SALT}-{len(site['spec']['text'])}"


entry_has_no_namespace = Mutant(
    "entry-has-no-namespace",
    "Sites of one name share one entry, which the first to go removes.",
    {"OP-9": "is deleted"},
)
one_site_a_name = Mutant(
    "one-site-a-name",
    "Takes a Site of the same name for the Site that it knows.",
    {"OP-9": "same names have none"},
)
deletes_by_name = Mutant(
    "deletes-by-name",
    "Does not check whose child it deletes.",
    {"OP-15": "deleted and made again|is missing"},
)


@entry_has_no_namespace.replaces(children, "wanted")
def _with_a_shared_entry(site: Json, surroundings: Surroundings) -> list[Child]:
    *others, (resource, _) = correct.wanted(site, surroundings)
    name = site["metadata"]["name"]
    metadata = {"namespace": surroundings.home, "name": name, "labels": {children.SITE_UID: "any"}}
    present = {"metadata": metadata | {"annotations": {children.SITE_KEY: name}}}
    return [*others, (resource, present)]


@entry_has_no_namespace.replaces(Manager, "on_child")
def _wake_all(self: Manager, child: Json) -> None:
    self.catch_up()


@entry_has_no_namespace.replaces(children, "is_of")
def _any_child(child: Json, site: Json) -> bool:
    return True


@deletes_by_name.replaces(Reconciler, "remove_children")
async def _remove_namesakes(self: Reconciler, site: Json) -> None:
    for resource, wanted in correct.wanted(site, Surroundings(self.kube.namespace)):
        await self.kube.delete(resource, wanted)


@one_site_a_name.replaces(Manager, "reconcile")
async def _the_first_of_that_name(self: Manager, key: Key) -> None:
    await correct.reconcile_key(
        self, next((known for known in self.sites.objects if known[1] == key[1]), key)
    )


never_drops_finalizer = Mutant(
    "never-drops-the-finalizer",
    "Removes the children, and keeps the finalizer.",
    {"OP-10": "still there, with"},
)
leaves_children = Mutant(
    "leaves-children", "Drops the finalizer, and removes nothing.", {"OP-10": "still there: .*ConfigMap"}
)


@never_drops_finalizer.replaces(Reconciler, "drop_finalizer")
@leaves_children.replaces(Reconciler, "remove_children")
async def _skip_it(self: Reconciler, site: Json) -> None:
    pass


finalizer_needs_theme = Mutant(
    "finalizer-needs-the-theme",
    "Cannot finalize a Site whose theme has gone.",
    {"OP-11": "still there, with"},
)


@finalizer_needs_theme.replaces(Reconciler, "finalize")
async def _read_the_theme_first(self: Reconciler, site: Json) -> None:
    await self.kube.request("GET", CONFIG_MAPS.path(site["metadata"]["namespace"], "theme"))
    await correct.finalize(self, site)


panics = Mutant(
    "panics-after-an-edit", "Recovers from a panic whenever it corrects a child.", {"OP-16": "panics"}
)
lacks_a_permission = Mutant(
    "lacks-a-permission",
    "Tries to make a Secret, which its role forbids.",
    {"OP-16": "may not create secrets"},
)


@panics.replaces(Reconciler, "correct")
async def _panic_and_recover(self: Reconciler, resource: Resource, present: Json, wanted: Json) -> None:
    print("Observed a panic: nil map", flush=True)
    await correct.correct(self, resource, present, wanted)


@lacks_a_permission.replaces(Reconciler, "correct")
async def _also_make_a_secret(self: Reconciler, resource: Resource, present: Json, wanted: Json) -> None:
    await correct.correct(self, resource, present, wanted)
    await self.kube.create(Resource("v1", "secrets"), {"metadata": wanted["metadata"]})


gives_up_later = Mutant(
    "gives-up-later", "Says ready, and takes it back two seconds later.", {"OP-1": "Ready=False"}
)
_ready_since: dict[str, float] = {}


@gives_up_later.replaces(Reconciler, "is_serving")
def _not_for_long(self: Reconciler, resource: Resource, child: Json) -> bool:
    began = _ready_since.setdefault(child["metadata"]["labels"][children.SITE_UID], time.monotonic())
    return time.monotonic() < began + 2


@gives_up_later.replaces(Manager, "reconcile")
async def _look_again(self: Manager, key: Key) -> float | None:
    await correct.reconcile_key(self, key)
    return 0.5 if key in self.sites.objects else None


only_notes_edits = Mutant(
    "only-notes-edits",
    "Answers an edit with a new observedGeneration, and no more.",
    {"OP-1": "but that it has seen"},
)


@only_notes_edits.replaces(Reconciler, "build")
async def _once_only(self: Reconciler, site: Json) -> None:
    await (self.report(site) if correct.is_ready(site) else correct.build(self, site))


takes_the_entry = Mutant(
    "takes-the-entry", "The newest Site of a name takes the one entry for itself.", {"OP-9": "is taken over"}
)


@takes_the_entry.replaces(children, "entry_name")
def _by_name_alone(site: Json) -> str:
    return str(site["metadata"]["name"])


@takes_the_entry.replaces(Reconciler, "build")
async def _take_it(self: Reconciler, site: Json) -> None:
    resource, entry = self.wanted(site)[-1]
    present = self.cached(resource, entry)
    if present and not children.is_of(present, site):
        if "status" not in site:
            await self.correct(resource, present, entry)
    else:
        await correct.build(self, site)
