"""Find and remove credentials.

Running every pattern over every value would cost more than the rest of the tracer. So `suspect` looks for
cheap signs first, and `redact` sees only the values that show one.
"""

import functools
import os
import re

MARKER = "[REDACTED]"
_MAX_KNOWN = 64

# Endings of names. `token` and `key` also name harmless things, so `is_secret_name` treats them apart.
_NAME = (
    r"(?:(?:api|access|secret|private|subscription|license|account|auth|app|master|signing)[ _-]?key"
    r"|secret|pass(?:word|wd|phrase)|pwd|authorization|credentials?|cookies?"
    r"|(?:access|refresh|auth|api|id|session|security|bearer|bot|private|csrf)[_-]?token)"
)
_SECRET_NAME = re.compile(rf"(?:{_NAME}|^auth|(?<!page)(?<!next)(?<!stop)(?<![be]os)[_-]token|^token)$", re.I)
_UNQUOTED = r"""[^\s"'\\&,;<>(){}\[\]]"""
_TOKEN = (
    r"(?:sk|pk|rk)[-_](?=[\w-]*[0-9A-Z])[\w-]{17,}|(?:tvly|pplx|xai|glpat|xox[a-z])-[\w-]{16,}"
    r"|(?:gh[pousr]|github_pat|hf|gsk|lsv2|r8)_(?=\w*[0-9A-Z])\w{20,}|A[KS]IA[0-9A-Z]{16}|AIza[\w-]{30,}"
    r"|eyJ[\w-]{17,}\.[\w-]{2,}\.[\w-]*"
)
# Each rule keeps its first group and replaces the rest of its match.
_RULES = (
    r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)[^-]*",
    r"""(://)[^\s/?#"'\\]{1,512}(?=@)""",
    r"(?i)([?&;](?:amp;)?(?:[\w-]{0,30}[_-])?(?:key|token|auth|sig|signature|appid|pass)=)" + _UNQUOTED + "+",
    r"(?i)(bearer )(?:(?=[a-z-]{0,64}[0-9_])[\w.~+/=-]{8,}|[\w.~+/=-]{20,})",
    r"(?i)(authorization: ?(?:bearer|basic|token) )" + _UNQUOTED + "+",
    r"(?i)((?<![a-z] )cookie: ?)(?=[\w-]{1,64}=)[^\r\n\"'\\]+",
    rf"""(?i)((?:{_NAME}|(?<![\w-])token)\\{{0,7}}["']? ?= ?\\{{0,7}}["'])[^"'\\\n]+""",
    rf"""(?i)((?:{_NAME}|(?<![\w-])token(?=[^:]{{1,8}}:[^\w]{{1,9}}[\w.-]{{12}}))\\{{0,7}}["'] ?: ?\\{{0,7}}["'])[^"'\\\n]+""",  # noqa: E501
    rf"(?i)((?:{_NAME}|token)=){_UNQUOTED}+",
    r"([A-Z]_KEY=)" + _UNQUOTED + "+",
    # In prose ("the secret: patience"), only what looks like a credential goes.
    rf"""(?i)((?:{_NAME}|token)(?: provided)? ?[:=] ?["']?)(?={_UNQUOTED}{{0,64}}\d)(?={_UNQUOTED}{{0,64}}[a-z]){_UNQUOTED}{{7,}}""",  # noqa: E501
    rf"(?i)((?:api[_-]?key|password): ?)(?![a-z]+ [a-z]){_UNQUOTED}+",
    rf"(?<![A-Za-z0-9])()(?:{_TOKEN})",
)

_SIGNS = ("key", "token", "secret", "pass", "pwd", "auth", "credential", "cookie")
_ASSIGNED = re.compile(rb"""(?:s|word|wd|phrase|orization)?(?: provided)?(?:[\\"']{0,9} ?[:=]|-----)""")
_QUERY_SIGN = re.compile(rb"(?:sig|signature|appid)=")
_TOKEN_START = re.compile(_TOKEN.encode())
_WORD_BYTES = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-")
_SHAPES = bytes(ord("w") if byte in _WORD_BYTES else ord(" ") for byte in range(256))
_LONG_WORD = b"w" * 20

_known: tuple[str, ...] = ()
_environment_size = -1


def is_secret_name(name: str) -> bool:
    """Whether a key, parameter or header of this name holds a credential."""
    return len(name) < 100 and _SECRET_NAME.search(name) is not None


def remember_secret(value: object) -> None:
    """Redact this credential wherever it appears. Placeholders ("none", "not-needed") are ignored."""
    global _known  # noqa: PLW0603
    if type(value) is not str or value in _known or len(value) < 12 or not value.isascii():
        return
    if not value.startswith(("/", "~")) and " " not in value and any(map(str.isdigit, value)):
        _known = (*_known[1 - _MAX_KNOWN :], value)


def holds_known_secret(text: str) -> bool:
    return bool(_known) and any(secret in text for secret in _known)


def remember_environment() -> None:
    """Learn the credentials held in environment variables, whenever one has been added."""
    global _environment_size  # noqa: PLW0603
    if len(os.environ) != _environment_size:
        _environment_size = len(os.environ)
        for name, value in list(os.environ.items()):
            if name.endswith("_KEY") or (is_secret_name(name) and not name.endswith("PWD")):
                remember_secret(value)


def suspect(data: bytes) -> bool:
    """Whether UTF-8 text or JSON may hold a credential. False means that `redact` would change nothing."""
    # Latin-1 copies the bytes as they are, and `in` is several times quicker on str than on bytes.
    lowered = data.lower()
    text = lowered.decode("latin-1")
    for sign in _SIGNS:
        if sign in text and _is_assigned(lowered, text, sign):
            return True
    if "bearer " in text or ("@" in text and "://" in text) or ("=" in text and _QUERY_SIGN.search(lowered)):
        return True
    if _known and holds_known_secret(data.decode("latin-1")):
        return True
    shapes = data.translate(_SHAPES)
    start = shapes.find(_LONG_WORD)
    while start >= 0:
        end = shapes.find(b" ", start)
        if end < 0:
            end = len(data)
        if data.find(b"eyJ", start, end) >= 0 or _TOKEN_START.search(data, start, end):
            return True
        start = shapes.find(_LONG_WORD, end)
    return False


def _is_assigned(lowered: bytes, text: str, sign: str) -> bool:
    position = text.find(sign)
    while position >= 0:
        position += len(sign)
        if _ASSIGNED.match(lowered, position):
            return True
        position = text.find(sign, position)
    return False


@functools.cache
def _compiled_rules() -> tuple[re.Pattern[str], ...]:
    return tuple(re.compile(rule, re.ASCII) for rule in _RULES)


def redact(text: str) -> str:
    """Replace each credential with a fixed marker. JSON inside the text stays valid."""
    for secret in _known:
        text = text.replace(secret, MARKER)
    for rule in _compiled_rules():
        text = rule.sub(rf"\1{MARKER}", text)
    return text
