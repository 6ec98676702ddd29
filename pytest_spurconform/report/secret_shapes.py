"""Knows a secret by its shape, or by the name that stands before it."""

import re

HIDDEN = "[redacted]"
_NAME = (
    r"(?:token|passw(?:or)?d|passphrase|secret|credentials?|(?:api|access|private|secret|signing)[-_]?key"
    r"|(?:key|certificate|authority)[-_]?data)"
)
_SECRET_NAME = re.compile(rf"(?i){_NAME}|(?:^|[-_.])(?:key|pass|pwd?|auth)$|(?-i:[a-z]Key$)")
SECRET_FIELD = re.compile(rf"(?i){_NAME}$")

# Each pattern's group is what stays; the rest of its match is hidden.
ASSIGNMENT = re.compile(
    rf"""(?i)({_NAME}\\?["']?[ \t]*(?:=(?!=)|:(?!:))[ \t]*+(?:Some\()?+\\?["']?)(?!\[redacted])"""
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
_PATH = re.compile(r"(?:/[a-z][a-z.-]*){2,}")


def is_secret_name(name: str) -> bool:
    """Whether a variable of that name is likely to hold a secret."""
    return bool(_SECRET_NAME.search(name))


def hide(text: str) -> str:
    for shape in _ALWAYS:
        text = shape.sub(rf"\1{HIDDEN}", text)
    for shape in _UNLESS_PROSE:
        text = _hide_unless_prose(shape, text)
    return text


def _hide_unless_prose(shape: re.Pattern[str], text: str) -> str:
    return shape.sub(lambda found: found[0] if is_prose(found) else found[1] + HIDDEN, text)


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
