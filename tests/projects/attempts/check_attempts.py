"""Requirements that end in another way each time that they are tried. They need no cluster."""

from pytest_spurconform import HarnessError, Nonconformance, requirement


@requirement("DB-1", source="here")
def test_steady():
    """Passes."""


@requirement("DB-8", source="here")
def test_fails_once(request):
    """Fails at first."""
    assert request.node.execution_count > 1


@requirement("DB-9", source="here")
def test_breaks_once(request):
    """Has no verdict at first."""
    if request.node.execution_count == 1:
        raise HarnessError("the cluster was busy")


def blocked_by(prerequisite):
    error = Nonconformance("it is set up", "it is not")
    error.blocked_by = prerequisite
    return error


@requirement("DB-5", source="here")
def test_chain_first():
    """Builds on DB-1."""
    raise blocked_by("DB-1")


@requirement("DB-6", source="here")
def test_chain_second():
    """Builds on DB-5."""
    raise blocked_by("DB-5")


@requirement("DB-4", source="here")
def test_steady_is_needed():
    """Builds on DB-1."""
    raise blocked_by("DB-1")
