"""Knows a secret by its shape, or by the name that stands before it."""

import re
from collections.abc import Iterator

_NAME = (
    r"(?:token|passw(?:or)?d|passphrase|secret|credentials?|(?:api|access|private|secret|signing)[-_]?key"
    r"|(?:key|certificate|authority)[-_]?data)"
)
_SECRET_NAME = re.compile(rf"(?i){_NAME}|(?:^|[-_.])(?:key|pass|pwd?|auth)$|(?-i:[a-z]Key$)")
SECRET_FIELD = re.compile(rf"(?i)(?:{_NAME}|(?:^|[-_.])pass)$")

# Each pattern's group is what stays; the rest of its match is hidden.
ASSIGNMENT = re.compile(
    rf"""(?i)({_NAME}\\?["']?[ \t]*(?:=(?!=)|:(?!:))[ \t]*+(?:Some\()?+\\?["']?)(?!\[redacted)"""
    r"""(?:(?<=")[^"\n]*[^"\n\\]|(?<=')[^'\n]+|[^\s"'\\,;&{\[][^\s"',;&]*)"""
)
URL_PASSWORD = re.compile(r"(://[^\s/:@]*:)[^\s/@]+(?=@)")
_ALWAYS = (
    re.compile(r"()-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]+-----|\Z)"),
    re.compile(r"()LS0tLS1CRUdJTi[\w+/=]+"),  # PEM in base64, as kubeconfigs and Secrets hold it
    re.compile(r"()(?<![\w-])eyJ[\w-]{6,}\.[\w-]+\.[\w-]*"),  # a JWT
    re.compile(r"()\b(?:gh[pousr]_|github_pat_)\w{20,}"),
    re.compile(r"(?i)(authorization\W{1,6}(?:basic|bearer|token)[ \t]+)[\w.~+/=-]+"),
    URL_PASSWORD,
)
_UNLESS_PROSE = (
    re.compile(r"(?i)(\bbearer[ \t]+)[\w.~+/=-]{6,}"),
    re.compile(r"(?i)(--[\w-]{0,40}(?:token|password|secret|api-key)[ \t]+)[^\s-]\S*"),
    ASSIGNMENT,
)

# How the cause of an error tends to begin, and what a setting that holds no secret tends to say.
_ORDINARY_WORDS = re.compile(
    r"(?i)a|an|the|no|not|is|was|has|and|or|must|can|cannot|can't|could|does|unable|failed|error|bad|invalid"
    r"|wrong|incorrect|missing|empty|unset|expired|revoked|required|denied|refused|rejected|forbidden"
    r"|unauthori[sz]ed|unauthenticated|unknown|unexpected|unavailable|malformed|illegal|notfound|timeout"
    r"|timed|too|eof|open|read|stat|dial|get|post|permission|access|connection|context|authentication"
    r"|already|created|updated|deleted|rotated|ok|valid|tokens?|secrets?|true|false|none|null|<?nil>?"
)
_WORD = re.compile(r"[A-Za-z][a-z]{0,13}")
_MORE_WORDS = re.compile(r""" (?:[A-Za-z]+(?![\w=])|["/])""")
_PATH = re.compile(r"(?:/[a-z][a-z0-9.-]*){2,}")
_PLACEHOLDER = re.compile(r"\$[({].*|\$[A-Z_]+|\{\{.*")
_MAY_NAME_A_SECRET = re.compile(r"(?i)(?<!client)(?<!client[-_])(?:secret(?:[-_]?key)?|credentials?)\W*$")
_OBJECT_NAME = re.compile(r"[a-z]+(?:[-.][a-z]+|-\d+)*")


def is_secret_name(name: str) -> bool:
    """Whether a variable of that name is likely to hold a secret."""
    return bool(_SECRET_NAME.search(name))


def find(text: str) -> Iterator[re.Match[str]]:
    """In each match, the secret is what follows the first group."""
    for shape in _ALWAYS:
        yield from shape.finditer(text)
    for shape in _UNLESS_PROSE:
        yield from (found for found in shape.finditer(text) if not is_prose(found))


def is_reference(name: str, value: str) -> bool:
    """Whether the value only says where a secret is, as in `tlsSecret: web-cert` or `token: $(TOKEN)`."""
    names_an_object = _MAY_NAME_A_SECRET.search(name) and _OBJECT_NAME.fullmatch(value)
    return bool(names_an_object or _PATH.fullmatch(value) or _PLACEHOLDER.fullmatch(value))


def is_prose(found: re.Match[str]) -> bool:
    """Whether the name is followed by the rest of a sentence, as in `token: no such file`."""
    lead = found[1]
    value = found[0].removeprefix(lead).rstrip(".:)!")
    if _ORDINARY_WORDS.fullmatch(value):
        return True
    if not lead.endswith(" ") or "=" in lead or "pass" in lead.lower():  # a password may well be a word
        return False
    goes_on = _MORE_WORDS.match(found.string, found.end())
    return bool(_PATH.fullmatch(value) or (_WORD.fullmatch(value) and goes_on))
