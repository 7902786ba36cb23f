"""Find and remove credentials: `redact` for the text of traces, `without_secrets` for stored settings.

Running every rule over every value would cost more than the rest of the tracer. So cheap signs are looked
for first, and the rules read only the text around one.
"""

import functools
import os
import re
from collections.abc import Iterator
from typing import Any

from swaycheck._contract.urls import KEY_TAG, tag_page_keys

MARKER = "[REDACTED]"
_SETTING_MARKER = "[redacted]"  # stored plans are compared with this spelling
_MAX_KNOWN = 64
_BEFORE_SIGN, _AFTER_SIGN = 64, 640  # enough for any rule to recognise its credential

# Endings of names. `token` and `key` also name harmless things, so `is_secret_name` treats them apart.
_NAME = (
    r"(?:(?:api|access|secret|private|subscription|license|account|auth|app|master|signing)[ _-]?key"
    r"|secret|pass(?:word|wd|phrase)|pwd|authorization|credentials?|cookies?"
    r"|(?:access|refresh|auth|api|id|session|security|bearer|bot|private|csrf)[_-]?token)"
)
_SECRET_NAME = re.compile(
    rf"(?:{_NAME}|^auth|^jwt|(?<!page)(?<!next)(?<!stop)(?<![be]os)(?<!^pad)[_-]token|^token)$", re.IGNORECASE
)
# These hold a secret when they are passed to a service. In a result, `key` may be a document's id.
_SECRET_WHEN_SENT = re.compile(
    r"key|sig|pass|app_?id|sid|(?:j|php)?sess(?:ion)?[_-]?id|key-pair-id|x-(?:amz|goog)-[\w-]+|awsaccesskeyid"
    r"|(?:.*[_.-])?signature",
    re.IGNORECASE,
)
_PARAMETER = r"(?:[\w-]{0,30}[_-])?(?:key|token|auth|sig|signature|appid|pass)"
_UNQUOTED = r"""[^\s"'\\&,;<>(){}\[\]]"""
_TOKEN = (
    r"(?:sk|pk|rk)[-_](?=[\w-]{0,32}[0-9A-Z])[\w-]{17,}|(?:tvly|pplx|xai|glpat|xox[a-z])-[\w-]{16,}"
    r"|(?:gh[pousr]|github_pat|hf|gsk|lsv2|r8)_(?=\w{0,32}[0-9A-Z])\w{20,}|A[KS]IA[0-9A-Z]{16}|AIza[\w-]{30,}"
    r"|(?<!-)eyJ[\w-]{17,512}+\.[\w-]{2,}\.[\w-]*"
)
_PRIVATE_KEY = r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)[^-]*"
# Addresses that are themselves a credential: bots, webhooks, cloud functions and OAuth codes.
_SECRET_ADDRESS = (
    r"(/bot\d{5,}:|/services/T\w{8,10}/B\w{8,10}/|/webhooks/\d{17,}/|[?&]code=(?=[\w-]{32}))[\w%=+-]{20,}"
)
# Each rule keeps its first group and replaces the rest of its match.
_RULES = (
    _PRIVATE_KEY,
    r"""(://)[^\s/?#"'\\]{1,512}(?=@)""",
    rf"(?i)([?&;](?:amp;)?{_PARAMETER}=)(?!{KEY_TAG}){_UNQUOTED}+",
    _SECRET_ADDRESS,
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

# Settings hold prompts and model names, which must stay as written, so they get only the surest rules.
_SETTING_RULES = (
    _PRIVATE_KEY,
    _SECRET_ADDRESS,
    r"(?<=://)()[^/\s]+(?=@)",
    r"(?i)\A(authorization: ?\w+ |bearer (?=\S*\d|\S{20}))\S+\Z",
)
# Twelve letters and digits that are not a word. It tells a key from `xai-grok-4-fast-reasoning`.
_RANDOM_RUN = r"(?=[A-Za-z0-9]{12})[A-Za-z0-9]+?[A-Z0-9]"

_SIGNS = ("key", "token", "secret", "pass", "pwd", "auth", "credential", "cookie")
_ASSIGNED = re.compile(rb"""(?:s|word|wd|phrase|orization)?(?: provided)?(?:[\\"']{0,9} ?[:=]|-----)""")
# Rarer signs, each with a text that must be present for it to be worth looking for.
_OTHER_SIGNS = (
    ("bearer ", re.compile(rb"bearer ")),
    ("@", re.compile(rb"""://[^\s/?#"'\\]{1,512}@""")),
    ("=", re.compile(rb"=(?:(?<=sig=)|(?<=signature=)|(?<=appid=)|(?<=code=)(?=[\w-]{32}))")),
)
_TOKEN_START = re.compile(_TOKEN.encode())
_IN_ADDRESS = re.compile(rb"(?<=\d{5}:)|(?<=[A-Z\d]{8}/)")
_WORD_BYTES = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-")
_SHAPES = bytes(ord("w") if byte in _WORD_BYTES else ord(" ") for byte in range(256))
_LONG_WORD = b"w" * 20

_known: tuple[str, ...] = ()


def is_secret_name(name: str) -> bool:
    """Return whether this name holds a credential wherever it appears, even in a tool's result."""
    return len(name) < 100 and _SECRET_NAME.search(name) is not None


def is_secret_parameter(name: str) -> bool:
    """Return whether a setting, header or query parameter of this name holds a credential."""
    return is_secret_name(name) or _SECRET_WHEN_SENT.fullmatch(name) is not None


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
    """Learn the credentials held in environment variables."""
    for name, value in list(os.environ.items()):
        if name.endswith("_KEY") or (is_secret_name(name) and not name.endswith("PWD")):
            remember_secret(value)


def suspect(data: bytes) -> bool:
    """Return whether UTF-8 text or JSON may hold a credential. If not, `redact` would change nothing."""
    if next(_signs(data), None) is not None:
        return True
    return bool(_known) and holds_known_secret(data.decode("latin-1"))


def _signs(data: bytes) -> Iterator[int]:
    """Yield the positions near which a rule might match, in no order."""
    lowered = data.lower()
    # Latin-1 copies the bytes as they are, and `in` is several times quicker on str than on bytes.
    text = lowered.decode("latin-1")
    for sign in _SIGNS:
        if sign in text:
            position = 0
            while (position := text.find(sign, position)) >= 0:
                position += len(sign)
                if _ASSIGNED.match(lowered, position):
                    yield position
    for needed, pattern in _OTHER_SIGNS:
        if needed in text:
            yield from (match.start() for match in pattern.finditer(lowered))
    shapes = data.translate(_SHAPES) + b" "
    end = 0
    while (start := shapes.find(_LONG_WORD, end)) >= 0:
        end = shapes.find(b" ", start)
        for match in _TOKEN_START.finditer(data, start, end):
            yield match.start()
        if data[start:end].islower():
            continue  # most long words are the slugs of addresses
        if (header := data.find(b"eyJ", start, end)) >= 0:
            yield header
        if _IN_ADDRESS.match(data, start):
            yield start


@functools.cache
def _compiled_rules() -> tuple[re.Pattern[bytes], ...]:
    return tuple(re.compile(rule.encode()) for rule in _RULES)


def _windows(data: bytes) -> list[list[int]]:
    windows: list[list[int]] = []
    for position in sorted(_signs(data)):
        if windows and position - _BEFORE_SIGN <= windows[-1][1]:
            windows[-1][1] = position + _AFTER_SIGN
        else:
            windows.append([max(position - _BEFORE_SIGN, 0), position + _AFTER_SIGN])
    return windows


def redact(text: str) -> str:
    """Replace each credential with a fixed marker. JSON inside the text stays valid."""
    if "=" in text:
        text = tag_page_keys(text)
    for secret in _known:
        text = text.replace(secret, MARKER)
    data = text.encode()
    found = []
    for start, end in _windows(data):
        for rule in _compiled_rules():
            for match in rule.finditer(data, start, end):
                whole = rule.match(data, match.start()) or match  # it may run on past the window
                found.append((whole.end(1), whole.end()))
    if not found:
        return text
    pieces: list[bytes] = []
    done = 0
    for start, end in sorted(found):
        if start > done or not pieces:
            pieces += data[done:start], MARKER.encode()
        done = max(done, end)
    return b"".join([*pieces, data[done:]]).decode(errors="replace")


def without_secrets(value: Any) -> Any:
    """Return a copy of JSON settings, such as a study's plan, with "[redacted]" for each credential.

    That covers the texts under a secret name, at any depth; credentials in URLs and connection strings; and
    well-known key formats under any name. Prose is left alone. The result depends only on `value`, and a
    second pass changes nothing, so a stored plan can be compared with a new one.
    """
    if isinstance(value, dict):
        return {name: _setting_without_secrets(str(name), item) for name, item in value.items()}
    if isinstance(value, list):
        return [without_secrets(item) for item in value]
    return _text_without_secrets(value) if isinstance(value, str) else value


def _setting_without_secrets(name: str, value: Any) -> Any:
    ending = name.lower()
    # A number is a secret as a password, but not as `max_token` or `key`.
    if type(value) is int and is_secret_name(name) and not ending.endswith("token"):
        return _SETTING_MARKER
    if is_secret_parameter(name):
        return _without_texts(value)
    # `tavily_key` and `sort_key` differ only in their values.
    if ending.endswith(("key", "token")) and isinstance(value, str) and re.search(_RANDOM_RUN, value):
        return _SETTING_MARKER
    return without_secrets(value)


def _without_texts(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_texts(item) for name, item in without_secrets(value).items()}
    if isinstance(value, list):
        return [_without_texts(item) for item in value]
    return _SETTING_MARKER if isinstance(value, str) else value


def _text_without_secrets(text: str) -> str:
    def hide_key(key: re.Match[str]) -> str:
        return _SETTING_MARKER if re.search(_RANDOM_RUN, key[0]) else key[0]

    def hide_value(pair: re.Match[str]) -> str:
        return f"{pair[1]}={_SETTING_MARKER}" if is_secret_parameter(pair[1]) else pair[0]

    for rule in _SETTING_RULES:
        text = re.sub(rule, rf"\1{_SETTING_MARKER}", text)
    if "://" in text:
        text = re.sub(r"(?<=[?&])([\w.-]+)=[^&\s]*", hide_value, text)
    if re.match(r"[\w.-]+=|Data Source=|jdbc:", text):  # a connection string, or a command's flag
        text = re.sub(r"(?<![^;\s])([\w.-]+)=[^;\s]*", hide_value, text)
    return re.sub(rf"(?<![A-Za-z0-9])(?:{_TOKEN})", hide_key, text)
