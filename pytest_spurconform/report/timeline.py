"""Draws moments as an SVG picture with one lane for each actor. It stands alone or goes inside a page."""

import bisect
import math
import re
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from pytest_spurconform.report.model import Moment
from pytest_spurconform.report.text import printable, words_of

WIDTH = 1040
_LEFT = 104
_RIGHT = 1020
_AXIS = 26
_TRACK = 24
_ROW = 16
_ROWS = 6
_CHARACTER = 6.7  # the width of one, in an 11px monospace font
_LABEL_CHARACTERS = 64

_TICK = "m-1 -6h2v12h-2z"
_DIAMOND = "m0 -5l5 5l-5 5l-5 -5z"
_CIRCLE = "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0 -8 0z"
# Each kind's meaning, colour and outline, in the order in which they claim room for a label.
_KINDS = {
    "verdict": ("verdict", "#d1242f", "m-5 -5h10v10h-10z"),
    "fault": ("fault", "#a347d1", "m3 -8l-8 9h4l-2 7l8 -9h-4z"),
    "refusal": ("call refused", "#c26a00", _TICK),
    "unmet": ("a wait ends in vain", "#d1242f", _CIRCLE),
    "met": ("a wait ends", "#2f74d0", _CIRCLE),
    "step": ("a wait or check begins", "#2f74d0", "m-3 -5l8 5l-8 5z"),
    "change": ("change", "#12866f", _DIAMOND),
    "event": ("event", "#9a7d0a", "m0 -5l5 9h-10z"),
    "call": ("call", "#77828f", _TICK),
}
_CALLS = ("call", "refusal")


class _Scale:
    """Half the width follows the clock and half the order of moments, so that a burst stays readable."""

    def __init__(self, moments: Sequence[Moment]) -> None:
        self.end = max([0.001, *(moment.seconds for moment in moments)])
        self._knots = sorted({0, self.end, *(max(0, at.seconds) for at in moments if at.kind not in _CALLS)})

    def __call__(self, seconds: float) -> float:
        seconds = max(0, seconds)
        knots = self._knots
        after = min(bisect.bisect_right(knots, seconds), len(knots) - 1)
        rank = after - (knots[after] - seconds) / (knots[after] - knots[after - 1])
        share = (seconds / self.end + rank / (len(knots) - 1)) / 2
        return round(_LEFT + share * (_RIGHT - _LEFT), 1)

    def ticks(self) -> Iterator[float]:
        """Round times, the roundest first, wherever there is room for one."""
        taken: list[float] = []
        power = 10.0 ** math.floor(math.log10(self.end))
        for step in (power, power / 2, power / 10):
            for seconds in (count * step for count in range(int(self.end / step) + 1)):
                if all(abs(self(seconds) - x) > 70 for x in taken):
                    taken.append(self(seconds))
                    yield seconds


def draw(moments: Sequence[Moment], lanes: Sequence[str] = ()) -> str:
    """`lanes` are drawn even if nothing happened in them. A moment of an unknown kind counts as a change."""
    moments = [at if at.kind in _KINDS else at.model_copy(update={"kind": "change"}) for at in moments]
    names = dict.fromkeys([*lanes, *(moment.lane for moment in moments)])
    svg = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "class": "timeline", "role": "img"})
    svg.attrib |= {"font-family": "ui-monospace,Menlo,Consolas,monospace", "font-size": "11"}
    svg.set("aria-label", printable(f"Timeline of {', '.join(names)}"))
    behind = _add(svg, "g")
    scale = _Scale(moments)
    top = _AXIS
    for index, name in enumerate(sorted(names, key=lambda name: (name != "test", name == "cluster"))):
        lane = _add(svg, "g", data_lane=name, transform=f"translate(0 {top})")
        height = _draw_lane(lane, name, [moment for moment in moments if moment.lane == name], scale)
        shade = 0.04 if index % 2 else 0.1
        _add(behind, "rect", y=top, width=WIDTH, height=height, fill="#77828f", opacity=shade)
        top += height
    for seconds in scale.ticks():
        _add(behind, "path", d=f"M{scale(seconds)} {_AXIS - 5}V{top}", stroke="#77828f", opacity=0.25)
        _add(behind, "text", f"{seconds:g}s", x=scale(seconds), y=15, text_anchor="middle", fill="#77828f")
    for at in moments:
        if at.kind == "verdict" or (at.kind, at.lane) == ("fault", "test"):
            line = f"M{scale(at.seconds)} {_AXIS}V{top}"
            _add(behind, "path", d=line, stroke=_KINDS[at.kind][1], stroke_dasharray="4 3", opacity=0.7)
    _draw_legend(svg, {moment.kind for moment in moments}, top + 18)
    svg.set("viewBox", f"0 0 {WIDTH} {top + 32}")
    return tostring(svg, encoding="unicode")


def _draw_lane(lane: Element, name: str, moments: list[Moment], scale: _Scale) -> int:
    _add(lane, "text", _cut(name, 13), x=8, y=18, font_weight="bold", fill="currentColor")
    stems = _add(lane, "g", opacity=0.35)
    # Of a test's own doings the last matter most; a repeated call is labelled where it first came.
    by_claim = sorted(
        moments, key=lambda at: (list(_KINDS).index(at.kind), 0 if at.kind in _CALLS else -at.seconds)
    )
    for moment in reversed(by_claim):
        _, colour, outline = _KINDS[moment.kind]
        mark = _add(
            lane, "path", d=f"M{scale(moment.seconds)} 14{outline}", fill=colour, data_kind=moment.kind
        )
        _add(mark, "title", f"{moment.seconds:.3f}s {_cut(words_of(moment), 400)}")

    rows: list[list[tuple[float, float]]] = [[] for _ in range(_ROWS)]
    labelled = set()
    for moment in by_claim:
        label = _label(moment)
        x = scale(moment.seconds)
        colour = _KINDS[moment.kind][1]
        width = len(label) * _CHARACTER + 6
        fits = x + width <= WIDTH
        start, end = (x, x + width) if fits else (x - width, x)
        free = (n for n, row in enumerate(rows) if all(end < a or b < start for a, b in row))
        row = next(free, None)
        if label in labelled or row is None:
            continue
        labelled.add(label)
        rows[row].append((start, end))
        y = _TRACK + row * _ROW + 11
        anchor = "start" if fits else "end"
        _add(stems, "path", d=f"M{x} 14V{y + 2}", stroke=colour)
        _add(lane, "text", label, x=x + (3 if fits else -3), y=y, fill=colour, text_anchor=anchor)
    return _TRACK + _ROW * sum(map(bool, rows)) + 6


def _draw_legend(svg: Element, kinds: set[str], y: int) -> None:
    x: float = 16
    for meaning, colour, outline in (style for kind, style in _KINDS.items() if kind in kinds):
        _add(svg, "path", d=f"M{x} {y}{outline}", fill=colour)
        _add(svg, "text", meaning, x=x + 10, y=y + 4, fill="currentColor")
        x += len(meaning) * _CHARACTER + 28


def _label(moment: Moment) -> str:
    """A call is labelled by its method or resource and its answer, so that repeats share one label."""
    asked, arrow, answer = moment.text.partition(" -> ")
    if arrow and moment.kind in (*_CALLS, "fault"):
        subject = re.split(r"\(|(?<! )/", asked)[0]
        return _cut(f"{subject} → {answer.partition(':')[0]}", _LABEL_CHARACTERS)
    return _cut(words_of(moment), _LABEL_CHARACTERS)


def _cut(text: str, length: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1] + "…"


def _add(parent: Element, tag: str, text: str = "", **attributes: object) -> Element:
    named = {name.replace("_", "-"): printable(str(value)) for name, value in attributes.items()}
    child = SubElement(parent, tag, named)
    child.text = printable(text)
    return child
