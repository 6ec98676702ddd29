from pytest_spurconform import Judge, requirement

from spurconform_mirror.fixtures import Mirror


@requirement("MIR-1", source="https://kubernetes.io/docs/concepts/architecture/controller/")
def test_deleted_copy_is_made_again(mirror: Mirror, judge: Judge) -> None:
    """A copy that someone deletes is made again."""
    original = mirror.create_original()

    mirror.delete_copy(original)

    judge.expect("the copy is back", lambda: mirror.copy_of(original), observed=lambda: "there is no copy")
