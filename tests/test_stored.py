"""A recording's file, and `spurconform judge`."""

import base64
import gzip
import json

import pytest
from histories import api, history, seen
from runs import Build, cases, ends, exits, expecting, panics

from pytest_spurconform import History, cli
from pytest_spurconform.engine import stored
from pytest_spurconform.engine.search import Search
from pytest_spurconform.engine.verdict import verdict
from pytest_spurconform.history.records import Output
from pytest_spurconform.oracles import leaders
from pytest_spurconform.report.redaction import Redactor


def packed(build):
    expected = expecting()
    [(case, decided)] = Search(build, expected).decide(cases(1)).items()
    return stored.packed([case], expected, Redactor()), decided


@pytest.fixture
def judge(tmp_path, capsys):
    def run(content, *options):
        file = tmp_path / "run.json.gz"
        file.write_bytes(content)
        status = cli.main(["judge", str(file), *options])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run


@pytest.mark.parametrize(
    ("build", "status"),
    [
        (Build(lambda *_: ends(late=9)), 0),
        (Build(lambda *_: ends("Down")), 1),
        (Build(lambda *_: ends("Up", exits())), 1),
        (
            Build(
                lambda *_: ends(
                    "Up", Output(time=3, component="operator", text=panics().text + "\nmore" * 50_000)
                )
            ),
            1,
        ),
        (Build(lambda _, number: ends("Up", seen("Secret", "x" * number))), 2),
        (Build(lambda *_: ends(), lambda *_: ends(problem="no disk")), 2),
    ],
    ids=["late", "difference", "exit", "panic in a long log", "unconfirmed", "broken baseline"],
)
def test_file_gives_the_verdict_of_the_run(judge, tmp_path, build, status):
    content, first = packed(build)

    found, text = judge(content)

    [case], expected = stored.read(tmp_path / "run.json.gz")
    again = verdict(case, expected)
    assert (again.reason, again.symptoms, again.late_seconds) == (
        first.reason,
        first.symptoms,
        first.late_seconds,
    )
    assert (found, text.partition(":")[0]) == (status, first.outcome)


def test_field_can_be_ignored_afterwards(judge):
    content, _ = packed(Build(lambda *_: ends("Down")))

    assert judge(content, "--ignore=Note.status.phase")[0] == 0
    assert "unknown kind 'Noet'; did you mean 'Note'" in judge(content, "--ignore=Noet.status.phase")[1]


@pytest.mark.parametrize(("after_the_fault", "status"), [("Sc4rEt7xQ2mVb9", 0), ("An0thEr5pLw8Zk", 1)])
def test_secrets_are_hidden_and_still_compare(judge, after_the_fault, status):
    def telling(value):
        encoded = base64.b64encode(value.encode()).decode()
        write = api("create", "configmaps", "copy")
        write.request = {"data": {"plain": value}}
        records = [
            seen("Secret", "key", data={"key": encoded}),
            seen("ConfigMap", "copy", data={"plain": value}),
        ]
        return ends("Up", *records, write, Output(time=2, component="operator", text=f"{value} {encoded}"))

    content, _ = packed(Build(lambda *_: telling(after_the_fault), lambda *_: telling("Sc4rEt7xQ2mVb9")))

    for value in (b"Sc4rEt7xQ2mVb9", after_the_fault.encode()):
        assert value not in gzip.decompress(content)
        assert base64.b64encode(value).rstrip(b"=") not in gzip.decompress(content)
    assert judge(content)[0] == status


def with_keys(content, **keys):
    return gzip.compress(json.dumps(json.loads(gzip.decompress(content)) | keys).encode())


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda content: content[: len(content) // 2], "ended before"),
        (lambda _: b"", "Expecting value"),
        (lambda _: b"kind: Target", "Not a gzipped file"),
        (lambda _: gzip.compress(b"[]"), ""),
        (lambda _: gzip.compress(b"[" * 90_000), ""),
        (lambda _: gzip.compress(b" " * 200_000), "more than"),
        (lambda content: with_keys(content, apiVersion="spurconform/v2"), "another kind or version"),
        (lambda content: with_keys(content, runs=[]), ""),
        (lambda content: with_keys(content, cases=[]), "no case"),
    ],
    ids=[
        "cut short",
        "empty",
        "not packed",
        "a list",
        "too deep",
        "too large",
        "newer",
        "no runs",
        "no cases",
    ],
)
def test_bad_file_gives_a_clear_error(judge, monkeypatch, spoil, cause):
    monkeypatch.setattr(stored, "_MOST_BYTES", 100_000)
    content, _ = packed(Build(lambda *_: ends()))

    status, text = judge(spoil(content))

    assert (status, text.count("\n")) == (2, 1)
    assert all(words in text for words in ("run.json.gz as a recording", cause, "name a file of a report's"))


def test_stored_history_keeps_its_start_and_what_came_before():
    later = history(api("update", "leases", "lock", holder="me"), seen(time=3)).since(2)

    loaded = History.from_data(json.loads(json.dumps(later.as_data())))

    assert (loaded.start, leaders.leases_of(loaded, "operator")) == (2, ["/lock"])
