from xml.etree import ElementTree

from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_spurconform.report import timeline
from pytest_spurconform.report.model import Moment

MOMENTS = st.builds(
    Moment,
    seconds=st.floats(0, 1e5).map(lambda seconds: round(seconds, 3)),
    lane=st.sampled_from(["test", "operator", '"><script>']),
    kind=st.sampled_from(["fault", "call", "refusal", "step", "change", "event", "verdict", "new"]),
    text=st.text(),
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(MOMENTS, max_size=20))
def test_every_moment_is_in_its_lane_in_order_and_inside_the_picture(moments):
    svg = ElementTree.fromstring(timeline.draw(moments))

    placed = sorted(
        (float(mark[0].text.partition("s")[0]), float(mark.get("d")[1:].split()[0]), lane.get("data-lane"))
        for lane in svg.findall("*[@data-lane]")
        for mark in lane.findall("*[@data-kind]")
    )
    assert [(seconds, lane) for seconds, _, lane in placed] == sorted((at.seconds, at.lane) for at in moments)
    positions = [x for _, x, _ in placed]
    assert positions == sorted(positions)
    assert all(0 < x < timeline.WIDTH for x in positions)


def test_a_silent_component_keeps_its_lane_and_repeated_calls_share_a_label():
    beats = [
        Moment(seconds=n, lane="operator", kind="refusal", text=f"Heartbeat(n={n}) -> NOT_FOUND: gone")
        for n in range(5)
    ]

    svg = ElementTree.fromstring(timeline.draw(beats, ["controller"]))

    assert [lane.get("data-lane") for lane in svg.findall("*[@data-lane]")] == ["controller", "operator"]
    assert list(svg.itertext()).count("Heartbeat → NOT_FOUND") == 1
