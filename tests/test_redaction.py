import base64
import json
import string
import sys
import time
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_spurconform._base.paths import MANIFESTS
from pytest_spurconform.report.model import Evidence, Moment, Result
from pytest_spurconform.report.redaction import MARKER, Redactor

HIDDEN = "[redacted]"


def plain(text):
    return MARKER.sub(HIDDEN, text)


@pytest.mark.parametrize(
    "line",
    [
        "Authorization: Bearer s3cr3tvalue",
        'headers={"authorization": ["Basic s3cr3tvalue=="]}',
        "got eyJhbGciOiJSUzI1NiJ9.s3cr3tvalue.c2ln from the file",
        "-----BEGIN EC PRIVATE KEY-----\ns3cr3tvalue\n-----END EC PRIVATE KEY-----",
        "-----BEGIN PRIVATE KEY-----\\ns3cr3tvalue and then it was cut",
        "    client-key-data: s3cr3tvalue",
        "tls.key: LS0tLS1CRUdJTiBs3cr3tvalue",
        '{"accessToken":"two s3cr3tvalue"}',
        r'msg="{\"password\": \"s3cr3tvalue\"}"',
        'Config { token: Some("s3cr3tvalue") }',
        "\x1b[3mtoken\x1b[0m\x1b[2m=\x1b[0ms3cr3tvalue",
        "operator --join-token s3cr3tvalue",
        "DB_PASSWORD=s3cr3tvalue",
        "token: s3cr3tvalue was refused",
        "reading token: failed, password: s3cr3tvalue",
        "postgres://spur:s3cr3tvalue@db/spur",
    ],
)
def test_what_looks_like_a_secret_is_hidden_once(line):
    hidden = Redactor().text(line)

    assert "s3cr3tvalue" not in hidden
    assert Redactor().text(hidden) == hidden


@pytest.mark.parametrize(
    "line",
    [
        "invalid bearer token",
        "secretName: certs",
        "list secrets/default -> 403",
        "spur::token::refresh",
        "key=gpu",
        "token: no such file",
        "secret: not found",
        "reading token: open /var/run/secrets/token: permission denied",
        'get secret: secrets "db" not found',
        "refreshing the token: server returned 500",
        "password: authentication failed",
        "token: expired",
        "automountServiceAccountToken: false",
        "bearer authentication is off",
        "--token is required",
        "assert token == other",
    ],
)
def test_ordinary_evidence_stays(line):
    assert Redactor().text(line) == line


@given(st.text(string.ascii_letters + string.digits + "\"'\\/+ é", min_size=6).map(lambda text: f"x{text}x"))
def test_value_of_a_secret_is_hidden_however_it_is_printed(value):
    redactor, encoded = Redactor(), base64.b64encode(value.encode()).decode()
    redactor.learn_secret({"data": {"anything": encoded}})

    assert plain(redactor.text(f"a {value} b {encoded}")) == f"a {HIDDEN} b {HIDDEN}"
    assert plain(redactor.text(json.dumps(value))) == f'"{HIDDEN}"'


def test_secret_that_names_objects_and_fields_garbles_neither():
    redactor = Redactor()
    file = {"name": "example-database-0", "path": "/var/lib/authentication/keyfile", "password": "Database"}
    data = {"host": "example-database", "config.json": json.dumps(file), "other": "Zq8vK2mX7p"}
    redactor.learn_objects(
        [
            {"kind": "Secret", "metadata": {"name": "config"}, "stringData": data},
            {"kind": "Database", "metadata": {"name": "example-database"}, "spec": {"authentication": {}}},
            {"kind": "Pod", "metadata": {"name": "example-database-0"}},
        ]
    )

    shown = redactor.steady_text("spec.authentication of example-database-0 has Zq8vK2mX7p and Database")

    assert shown == "spec.authentication of example-database-0 has [redacted] and [redacted]"


def test_one_field_of_a_file_in_a_secret_is_hidden():
    redactor = Redactor()
    redactor.learn("user: me\npassword: hunter2\n")

    assert plain(redactor.text("logging in with hunter2")) == f"logging in with {HIDDEN}"


@pytest.mark.parametrize(
    "line", ["password: swordfish was refused", "token: swordfish", "secret=swordfish is set"]
)
def test_secret_that_is_a_word_is_not_taken_for_prose(line):
    assert "swordfish" not in Redactor().text(line)


@pytest.mark.parametrize(
    "content",
    [
        '{"db": {"hosts": ["Zq8vK2mX7p"], "level": "info"}}',
        '{\n\t"dsn": "Zq8vK2m\\u00587p",\n\t"level": "info"\n}',
        "level: info\ndb:\n  - dsn: 'Zq8vK2mX7p'  # rotate it\n",
        "level=info\r\ndb.dsn = Zq8vK2mX7p\r\n",
        'export DSN="Zq8vK2mX7p"',
        json.dumps({"file": json.dumps({"dsn": "Zq8vK2mX7p"})}),
        "postgres://me:Zq8vK2mX7p@db.default.svc/notes",
    ],
)
def test_value_inside_a_file_is_hidden_and_its_plain_settings_are_not(content):
    redactor = Redactor()
    redactor.learn(content)

    assert (
        plain(redactor.text("level info: Zq8vK2mX7p at db.default.svc"))
        == f"level info: {HIDDEN} at db.default.svc"
    )


@given(st.integers().map(Random), st.sampled_from([string.ascii_letters + string.digits, "abcdefgh"]))
def test_no_piece_that_a_shortened_message_shows_is_left(random, alphabet):
    value = "".join(random.choices(alphabet, k=60))
    start = random.randrange(40)
    cut = random.randrange(3, 30)
    redactor = Redactor()
    redactor.learn(value)

    assert plain(redactor.text(f"'{value[:cut]}...{value[-cut:]}'")) == f"'{HIDDEN}...{HIDDEN}'"
    assert plain(redactor.text(f"E   - {value[-cut:]}")) == f"E   - {HIDDEN}"
    assert plain(redactor.text(f"saw {value[start : start + 12]}!")) == f"saw {HIDDEN}!"


def test_word_that_a_secret_happens_to_hold_stays():
    redactor = Redactor()
    redactor.learn("my-operator-password")

    assert redactor.text("spur-operator: bad password, trying...") == "spur-operator: bad password, trying..."


@pytest.mark.parametrize(
    ("key", "value", "is_hidden"),
    [
        ("type", "rabbitmq", False),
        ("username", "rabbit", False),
        ("password", "rabbitmq", True),
        ("type", "rabbitmq-Zq8v", True),
    ],
)
def test_part_of_a_public_name_is_a_secret_only_if_its_key_says_so(key, value, is_hidden):
    line = f"update rabbitmqclusters/default/{value} -> 200"
    redactor = Redactor()
    redactor.keep_readable(["rabbitmqclusters.rabbitmq.com/v1beta1"])
    redactor.learn_secret({"data": {key: base64.b64encode(value.encode()).decode()}})

    assert (redactor.text(line) != line) == is_hidden


def test_env_of_a_manifest_is_hidden_unless_it_names_a_place():
    env = [{"name": "API_KEY", "value": "Zq8vK2mX7p"}, {"name": "SECRET_NAME", "value": "webhook-cert"}]
    redactor = Redactor()
    redactor.learn_fields([{"spec": {"containers": [{"env": env}]}}])

    assert plain(redactor.text("using Zq8vK2mX7p and webhook-cert")) == f"using {HIDDEN} and webhook-cert"


def test_objects_keep_their_shape_and_lose_their_secrets():
    secret = {
        "kind": "Secret",
        "metadata": {"name": "db", "annotations": {"last": "no"}},
        "data": {"a": "no"},
    }
    pod = {"env": [{"name": "API_KEY", "value": "no"}, {"name": "MODE", "value": "fast"}], "joinToken": "no"}

    shown = Redactor().data([secret, pod])

    assert plain(json.dumps(shown)) == json.dumps([secret, pod]).replace('"no"', f'"{HIDDEN}"')


@pytest.mark.parametrize(
    "piece", ["\n", "a", "eyJ", "token", 'token="\\', "://", "-", "-----BEGIN PRIVATE KEY"]
)
def test_time_grows_with_the_length_and_no_faster(piece):
    started = time.process_time()

    Redactor().text(piece * (100_000 // len(piece)))

    assert time.process_time() - started < 2


@given(st.lists(st.text(string.ascii_letters, min_size=4), min_size=2, max_size=2))
def test_hidden_values_compare_as_the_values_do_and_only_under_one_key(values):
    def shown(redactor, value):
        return redactor.data(
            [{"kind": "Secret", "data": {"a": value}}, {"password": value}, f"token=0{value}"]
        )

    redactor = Redactor()
    first, second = (shown(redactor, value) for value in values)

    assert [one == other for one, other in zip(first, second, strict=True)] == [values[0] == values[1]] * 3
    assert redactor.data(first) == shown(Redactor(redactor.key), values[0]) == first
    assert shown(Redactor(), values[0]) != first


@pytest.mark.parametrize(
    "content",
    [
        {"spec": {"db": {"adminPassword": "Zq8vK2mX7p"}}},
        {"spec": {"dsn": "postgres://me:Zq8vK2mX7p@db/notes"}},
        {"spec": {"args": ["--join-token", "Zq8vK2mX7p"]}},
        {"spec": {"args": ["--password=Zq8vK2mX7p"]}},
        {"data": {"DB_PASS": "Zq8vK2mX7p"}},
        {"data": {"app.yaml": "level: info\npassword: Zq8vK2mX7p\n"}},
    ],
)
def test_value_under_a_telling_name_is_hidden_from_then_on(content):
    redactor = Redactor()
    assert redactor.text("using Zq8vK2mX7p") == "using Zq8vK2mX7p"

    redactor.learn_objects([{"kind": "Thing", **content}])

    assert plain(redactor.text("using Zq8vK2mX7p")) == f"using {HIDDEN}"


def test_value_that_only_says_where_a_secret_is_stays_readable():
    spec = {
        "tlsSecret": "web-cert",
        "token": "$(TOKEN)",
        "args": ["--credentials=/etc/app/login"],
        "key": "zone",
    }
    redactor = Redactor()
    redactor.learn_objects([{"kind": "Thing", "spec": spec}])

    line = "web-cert $(TOKEN) /etc/app/login zone"
    assert redactor.text(line) == line


def test_new_field_of_a_result_is_redacted_and_identifiers_are_not():
    class Later(Result):
        hints: list[str]

    redactor = Redactor()
    redactor.learn("operator")
    timeline = [Moment(seconds=1, lane="operator", kind="call", text="operator")]
    names = {"id": "operator", "profile": "operator", "level": "core", "outcome": "failed"}
    result = Later(**names, hints=["operator"], remarks=["operator"], evidence=Evidence(timeline=timeline))

    shown = redactor.model(result)

    assert shown.hints == shown.remarks == [shown.evidence.timeline[0].text] != ["operator"]
    assert shown.id == shown.profile == shown.evidence.timeline[0].lane == "operator"


LEAKY_TEST = '''
from pytest_spurconform import requirement

@requirement("SPUR-99", source="here")
def test_leaks(spur, components, objects, judge, kube):
    """Shows secrets in every way that it can."""
    value = "-".join(["of", "the", "test"])
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "gone"}, "stringData": {"a": value}}
    kube.delete(objects.create(secret))
    objects.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "copy"}, "data": {"a": value}})
    print(value, components["operator"].log())
    judge.expect_that(f"no {value} among the spurjobs", False, components["operator"].log())
'''
LEAKY_OPERATOR = f"""#!/bin/sh
echo "leaked $FROM_SECRET $FROM_VARIABLE $(cat "$(dirname "$KUBECONFIG")/token")"
exec {sys.executable} -m pytest_spurconform.reference operator "$@"
"""


@pytest.mark.cluster
def test_no_secret_reaches_any_output_of_a_run(pytester, conform):
    pytester.makepyfile(test_leaks=LEAKY_TEST)
    pytester.makefile(".sh", operator=LEAKY_OPERATOR).chmod(0o755)
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "db"},
        "stringData": {"a": "of-the-vendor", "type": "spurjobs"},
    }
    pytester.makefile(".yaml", secret=json.dumps(secret))
    operator = {
        "command": [str(pytester.path / "operator.sh")],
        "manifests": [
            *(str(MANIFESTS / f"reference/spur/{name}.yaml") for name in ("rbac", "operator")),
            "secret.yaml",
        ],
        "env": {"FROM_SECRET": "of-the-vendor", "FROM_VARIABLE": "${apiKey}"},
    }
    target = {"extends": "reference", "variables": {"apiKey": None}}
    pytester.makefile(
        ".yaml", target=json.dumps(target | {"profiles": {"spur": {"components": {"operator": operator}}}})
    )

    result = conform(
        "test_leaks.py", "--spur-target=target.yaml", "--spur-var=apiKey=of-the-user", "--showlocals",
        "--junitxml=out/pytest.xml", "--alluredir=out/plain",
    )  # fmt: skip

    assert result.outcomes["SPUR-99"] == "failed"
    outputs = {file: file.read_text() for file in Path("out").rglob("*") if file.is_file()}
    assert f"leaked {HIDDEN} {HIDDEN} {HIDDEN}" in plain(outputs[Path("out/report.html")])
    assert f"--spur-var=apiKey={HIDDEN}" in result.text
    assert f"expected: no {HIDDEN} among the spurjobs" in plain(result.text)
    terminal = result.text.partition("test session starts")[2]
    leaks = ("of-the-", "eyJhbGci", base64.b64encode(b"of-the-test").decode())
    assert not [
        (where, leak)
        for where, text in (outputs | {"terminal": terminal}).items()
        for leak in leaks
        if leak in text
    ]
