"""The pages, in a real browser."""

import contextlib
import os

import pytest
from browser import PROGRAM, Browser
from reports import of_every_outcome

from pytest_spurconform import cli
from pytest_spurconform.report import files

WIDTHS = [1280, 360]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not PROGRAM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium: apt-get install chromium")
    with contextlib.closing(Browser(tmp_path_factory.mktemp("profile"))) as started:
        yield started


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    for minor in range(31, 38):
        files.write(
            of_every_outcome(version=f"v1.{minor}.0", digest="sha256:" + "a" * 64), folder / f"in/{minor}"
        )
    assert cli.main(["report", str(folder / "in"), "--output", str(folder)]) == 0
    return {"report": folder / "in/31/report.html", "matrix": folder / "index.html"}


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("page", ["report", "matrix"])
def test_page_fits_the_window_and_asks_for_nothing(browser, pages, page, width):
    browser.open(pages[page], width)
    browser.value("document.querySelectorAll('details').forEach(one => one.open = true)")

    assert browser.value("document.documentElement.scrollWidth") <= width
    assert browser.value("document.querySelectorAll('script, img, a[href^=javascript]').length") == 0
    assert [sent["request"]["url"] for sent in browser.seen("Network.requestWillBeSent")] == [
        pages[page].as_uri()
    ]
    assert not browser.seen("Log.entryAdded")  # such as a request that the page's own policy blocked


@pytest.mark.parametrize("width", WIDTHS)
def test_report_opens_on_the_verdict_and_the_failure(browser, pages, width):
    browser.open(pages["report"], width, height=640)

    assert browser.value("verdict.innerText") == "nonconformant"
    assert browser.value("document.querySelector('.finding h2').getBoundingClientRect().top") < 640
    page = browser.value("document.body.innerText")
    order = ["the node is registered again", "known failure: tracked upstream", "now passes", "Outside the"]
    assert sorted(order, key=page.index) == order


def test_failure_is_one_click_away_with_its_evidence_as_text(browser, pages):
    browser.open(pages["report"])
    browser.value("document.querySelector('a.failed').click()")
    browser.value("document.querySelectorAll(':target summary').forEach(one => one.click())")

    shown = browser.value("document.querySelector(':target').innerText")
    assert "the node is registered again" in shown
    assert "--spur-only=SPUR-2" in shown
    assert shown.count("<script>") >= 5  # observed, proof, timeline, log and objects
    lanes = browser.value(
        "[...document.querySelectorAll(':target [data-lane]')].map(one => one.dataset.lane)"
    )
    assert lanes == ["test", "controller", "operator", "cluster"]
    assert browser.value("""
        const picture = document.querySelector(':target svg'), frame = picture.getBoundingClientRect();
        [...picture.querySelectorAll('text')].map(one => one.getBoundingClientRect())
            .every(box => box.width > 0 && box.left >= frame.left && box.right <= frame.right)
    """)


def test_failed_cell_of_the_matrix_leads_to_its_run(browser, pages):
    browser.open(pages["matrix"])

    link = browser.value("document.querySelector('a.failed').getAttribute('href')")

    assert link == "runs/local-v1.31.0/report.html#SPUR-2"
    assert 'id="SPUR-2"' in (pages["matrix"].parent / link.partition("#")[0]).read_text()
