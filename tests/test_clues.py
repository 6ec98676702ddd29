"""A failure points to the everyday causes that look like a bug."""

import pytest

pytestmark = pytest.mark.cluster


@pytest.mark.usefixtures("on_shared_cluster")
def test_failure_shows_the_log_a_missing_permission_and_an_unwatched_namespace(pytester, project):
    project("narrow_operator")

    result = pytester.runpytest_subprocess(
        "check_narrow.py", "--spur-target=target.yaml", "--spur-report=out"
    )

    result.assert_outcomes(failed=3)
    _, elsewhere, at_home, requirement, *_ = result.stdout.str().split("_ test_")
    unwatched = "operator watches configmaps only in spurconform-custom-"
    assert unwatched in elsewhere
    assert unwatched in requirement
    assert unwatched not in at_home
    assert "operator was forbidden to list secrets -> 403" in at_home
    assert "end of the log of operator" in at_home
    assert "saw mine" in at_home
    assert "judge.py" not in at_home
