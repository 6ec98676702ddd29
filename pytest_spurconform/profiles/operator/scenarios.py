"""The scenarios that any operator is put through."""

from pytest_spurconform.engine.scenario import Action, Scenario, do

CREATE = [do("create"), do("ready")]
DELETE = [do("delete"), do("gone")]


def scenario(
    name: str, about: str, *actions: Action, set_up: list[Action] | None = None, **options: bool
) -> Scenario:
    return Scenario(
        name=f"operator/{name}", about=about, set_up=set_up or [], actions=list(actions), **options
    )


def edits(count: int) -> list[Action]:
    return [action for number in range(1, count + 1) for action in (do("edit", number=number), do("ready"))]


def life(edit_count: int) -> Scenario:
    return scenario(
        "test_samples_are_made_and_edited", "the samples are made and edited", *CREATE, *edits(edit_count)
    )


def watched_life(edit_count: int) -> Scenario:
    still_ready = do("ready", what="the samples are still ready", needs_work=False, is_silent=True)
    actions = [*life(edit_count).actions, do("look", timing="reaction"), still_ready]
    return scenario("left alone", "the samples are made, edited and left alone", *actions)


CREATION = scenario("creation", "the samples are made", *CREATE)
ATTEMPT = scenario("attempt", "the samples are made", do("create"), do("ready_if_it_can"))
DELETION = scenario("test_samples_are_deleted", "the samples are deleted", *DELETE, set_up=CREATE)
SECOND_LIFE = scenario(
    "test_samples_are_deleted_and_made_again",
    "the samples are deleted and made again",
    *CREATE,
    *DELETE,
    do("settle"),
    *CREATE,
)
LEFTOVERS = scenario("leftovers", "the samples are deleted", *DELETE, do("no_child_left"), set_up=CREATE)
RESTART = scenario(
    "restart",
    "the operator restarts with nothing to do",
    do("promise", against="rolling"),
    do("restart"),
    set_up=[*CREATE, do("let_finish")],
    is_alone=True,
)
SAME_NAMES = scenario(
    "same names",
    "resources of the same names come and go in another namespace",
    do("promise", against="changing"),
    do("live_beside_others"),
    set_up=[*CREATE, do("let_finish")],
    is_alone=True,  # every copy is a namesake, and might do the harm before the promise begins
)
DEPENDENCIES_GO_FIRST = scenario(
    "dependencies go first",
    "what the samples depend on is deleted first",
    do("delete_dependencies"),
    do("settle"),
    *DELETE,
    set_up=CREATE,
)
UPGRADE = scenario(
    "upgrade",
    "the operator is upgraded",
    do("promise", against="replacing"),
    do("upgrade"),
    do("look"),
    do("ready", what="the samples are ready after the upgrade", needs_work=False),
    set_up=CREATE,
    is_alone=True,
)
OLD_CHILDREN = scenario(
    "test_samples_are_made_again_among_their_old_children",
    "the samples are made again while their old children are still there",
    do("hold_children"),
    do("delete"),
    do("gone_if_it_can"),
    do("create"),
    do("ready_if_it_can"),
    do("release_children"),
    do("ready"),
    do("compare", like=SECOND_LIFE),
    set_up=CREATE,
)
FOREGROUND = scenario(
    "test_samples_are_deleted_in_the_foreground",
    "the samples are deleted in the foreground",
    do("delete", policy="Foreground"),
    do("gone"),
    do("no_child_left"),
    set_up=CREATE,
)
SLOW_FOREGROUND = scenario(
    "slow foreground deletion",
    "the samples are deleted in the foreground, and one child is slow to go",
    do("hold_children", most=1),
    do("delete", policy="Foreground"),
    do("collect_garbage"),
    do("gone"),
    set_up=CREATE,
)
ORPHANING = scenario(
    "test_samples_are_deleted_without_their_children",
    "the samples are deleted, and their children orphaned",
    do("delete", policy="Orphan"),
    do("gone"),
    set_up=CREATE,
)
AT_ONCE = scenario(
    "deleted at once", "the samples are deleted as soon as they are made", do("create"), *LEFTOVERS.actions
)
BEFORE_READY = scenario(
    "deleted before ready",
    "the samples are deleted at the operator's first work on them",
    do("create"),
    do("until_it_begins"),
    *LEFTOVERS.actions,
)
WITH_THE_NAMESPACE = scenario(
    "deleted with the namespace",
    "the samples' namespace is deleted",
    do("delete_namespace"),
    do("gone"),
    set_up=CREATE,
)
UNREADY_PODS = scenario(
    "test_pods_turn_unready", "none of the pods is ready", do("make_pods_unready"), set_up=CREATE
)
OUTAGE = scenario(
    "outage", "the API server is away for longer than the Lease lasts", do("outage"), *CREATE, is_alone=True
)
FOREIGN_LABELS = scenario(
    "test_another_writer_labels_everything",
    "another writer labels and annotates the samples and their children",
    do("label_everything"),
    set_up=CREATE,
)
STRIPPED = scenario(
    "stripped",
    "another writer drops the children's annotations and the samples' status, as a restore from a backup may",
    do("strip_everything"),
    set_up=CREATE,
)
WEBHOOK = scenario(
    "webhook",
    "a webhook adds a sidecar and an annotation to the children",
    do("add_a_webhook"),
    *ATTEMPT.actions,
)
