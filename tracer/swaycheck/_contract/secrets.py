"""The one redactor: all that swaycheck writes or sends loses its credentials and media here.

`redact` takes text and `redact_data` JSON data. `without_secrets` is for settings, where more names count.
"""

import functools
import os
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any
from urllib.parse import quote

from swaycheck._contract.credentials import (
    HINTING_NAME,
    LIKE_A_KEY,
    NAME,
    NO_SECRET,
    RANDOM_VALUE,
    SURE_NAME,
    credentials_in,
    signs_in,
)
from swaycheck._contract.media import text_or_marker, without_media
from swaycheck._contract.urls import tag_page_keys

MARKER = "[REDACTED]"
SETTING_MARKER = "[redacted]"  # the hashes of stored plans have this spelling
_MAX_KNOWN = 64

_SECRET_NAME = re.compile(
    rf"(?:{NAME}|^auth|^jwt|(?<!page)(?<!next)(?<!stop)(?<![be]os)(?<!^pad)[_-]token|^token)$", re.IGNORECASE
)
# These hold a secret when they are passed to a service. In a result, `key` may be a document's id.
_SECRET_WHEN_SENT = re.compile(
    r"key|sig|pass|app_?id|sid|(?:j|php)?sess(?:ion)?[_-]?id|key-pair-id|x-(?:amz|goog)-[\w-]+|awsaccesskeyid"
    r"|(?:.*[_.-])?signature",
    re.IGNORECASE,
)
# Twelve letters and digits that are not a word.
_RANDOM_RUN = r"(?=[A-Za-z0-9]{12})[A-Za-z0-9]+?[A-Z0-9]"
_RANDOM_VALUE = re.compile(RANDOM_VALUE, re.IGNORECASE)
_COLOUR = re.compile(r"(?:\x1b|\\+(?:u001b|x1b))\[[\d;]*m")

_known: tuple[str, ...] = ()


@functools.lru_cache(maxsize=1024)
def is_secret_name(name: str) -> bool:
    """Return whether this name holds a credential wherever it appears, even in a tool's result."""
    return len(name) < 100 and _SECRET_NAME.search(name) is not None


@functools.lru_cache(maxsize=1024)
def _hints_at_secret(name: str) -> bool:
    return len(name) < 100 and re.search(f"(?i){HINTING_NAME}$", name) is not None


def is_secret_parameter(name: str) -> bool:
    """Return whether a setting, header or query parameter of this name holds a credential."""
    return is_secret_name(name) or _SECRET_WHEN_SENT.fullmatch(name) is not None


def remember_secret(value: object) -> None:
    """Redact this credential wherever it appears. Placeholders ("none", "not-needed") are ignored."""
    global _known  # noqa: PLW0603
    if type(value) is not str or value in _known or len(value) < 12 or not value.isascii():
        return
    if not value.startswith(("/", "~")) and " " not in value and any(map(str.isdigit, value)):
        _known = (*_known, *{value, quote(value, safe="")})[-_MAX_KNOWN:]


def holds_known_secret(text: str) -> bool:
    return bool(_known) and any(map(text.__contains__, _known))


def remember_environment() -> None:
    """Learn the credentials held in environment variables."""
    for name, value in list(os.environ.items()):
        if name.endswith("_KEY") or (holds_secret(name, value) and not name.endswith("PWD")):
            remember_secret(value.strip())


def suspect(data: bytes) -> bool:
    """Return whether UTF-8 text or JSON may hold a credential or media. If not, nothing would be redacted."""
    if b"\x1b" in data or b"1b[" in data:
        data = _COLOUR.sub("", data.decode("latin-1")).encode("latin-1")
    for _ in signs_in(data):
        return True
    return bool(_known) and holds_known_secret(data.decode("latin-1"))


def redact(text: str) -> str:
    """Return the text with a marker for each credential and each piece of media. JSON in it stays valid."""
    if not suspect(text.encode(errors="surrogatepass")):
        return text
    # A terminal's colours may stand between a name and its value. They go only if they hide something.
    if (plain := _COLOUR.sub("", text)) != text and (redacted := redact(plain)) != plain:
        return redacted
    for secret in sorted(_known, key=len, reverse=True):
        text = text.replace(secret, MARKER)
    data = tag_page_keys(without_media(text)).encode(errors="surrogatepass")
    pieces: list[bytes] = []
    done = 0
    for start, end in credentials_in(data):
        if start > done or not pieces:
            pieces += data[done:start], MARKER.encode()
        done = max(done, end)
    return b"".join([*pieces, data[done:]]).decode(errors="surrogatepass")


def holds_secret(name: str, value: object) -> bool:
    """Return whether a value is a credential by its name, and no figure, decision, coin or schema."""
    if not value or isinstance(value, bool | float):
        return False
    if not is_secret_name(name):
        return isinstance(value, str) and _hints_at_secret(name) and _RANDOM_VALUE.match(value) is not None
    if isinstance(value, int):
        return re.search(rf"(?i)(?:{SURE_NAME}|secret|pwd)$", name) is not None
    if isinstance(value, dict):
        return value.get("type") not in ("string", "object") or "value" in value or "default" in value
    harmless = rf"(?i:.*={NO_SECRET}|.*authorization=[a-z_]{{1,15}})|token=(?:[A-Z]{{2,5}}|[A-Z][a-z]{{2,9}})"
    return not (isinstance(value, str) and len(value) < 16 and re.fullmatch(harmless, f"{name}={value}"))


def named_beside(items: Sequence[Any] | Mapping[Any, Any]) -> set[Any]:
    """Return the places of the credentials that a neighbour names: in a pair, after a flag, or as `value`."""
    if isinstance(items, Mapping):
        names = [items.get(key) for key in ("name", "key", "Name", "Key", "header", "ParameterKey")]
        return {
            key
            for key in ("value", "Value", "ParameterValue")
            if key in items
            and any(isinstance(name, str) and holds_secret(name, items[key]) for name in names)
        }
    return {
        index
        for index, (name, value) in enumerate(pairwise(items), 1)
        if isinstance(name, str) and isinstance(value, str) and _names_next(name, value, items)
    }


def _names_next(name: str, value: str, items: Sequence[Any]) -> bool:
    if name in {"-u", "--user"}:
        return bool(items[0] == "curl")
    if name.startswith("--"):
        return "=" not in name and not value.startswith("-") and is_secret_name(name[2:])
    # Two words may as well be a row of a table, or the names of two columns.
    is_pair = len(items) == 2 and holds_secret(name, value)
    return is_pair and ("-" in name or re.match(f"(?i){LIKE_A_KEY}", value) is not None)


def redact_data(value: Any, *, is_secret: bool = False) -> Any:
    """Return a copy of JSON data with its texts and keys redacted. Its shape and its numbers stay."""
    if isinstance(value, bytes):
        value = text_or_marker(value)
    if isinstance(value, str):
        return MARKER if is_secret else redact(value)
    if isinstance(value, list | tuple):
        places = named_beside(value)
        return [redact_data(item, is_secret=is_secret or at in places) for at, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    places, copy = named_beside(value), dict[Any, Any]()
    for key, item in value.items():
        # A table under such a name may be a report's own, on a channel or a field that the user named.
        named = isinstance(key, str) and not isinstance(item, dict) and holds_secret(key, item)
        copy[unused_key(redact_data(key), copy)] = redact_data(item, is_secret=named or key in places)
    return copy


def unused_key(key: Any, table: Mapping[Any, Any]) -> Any:
    """Return the key, numbered if redaction has made it the same as one in the table."""
    return f"{key} {len(table) + 1}" if key in table else key


def without_secrets(value: Any) -> Any:
    """Return a copy of JSON settings, such as a study's plan, with "[redacted]" for each credential.

    Settings are passed to services, so beyond what `redact_data` hides, names such as `key` and `sid` count,
    and so does every text below a secret name. A second pass changes nothing.
    """
    remember_environment()
    return _setting(value)


def _setting(value: Any, name: str = "", *, is_secret: bool = False) -> Any:
    is_secret = is_secret or is_secret_parameter(name)
    if isinstance(value, list):
        places = named_beside(value)
        return [_setting(item, is_secret=is_secret or at in places) for at, item in enumerate(value)]
    if isinstance(value, dict):
        places, copy = named_beside(value), dict[Any, Any]()
        for key, item in value.items():
            hidden = _setting(item, str(key), is_secret=is_secret or key in places)
            copy[unused_key(_setting(key), copy)] = hidden
        return copy
    if not isinstance(value, str):
        return SETTING_MARKER if holds_secret(name, value) else value
    # `tavily_key` and `sort_key` differ only in their values.
    if (
        is_secret
        or holds_secret(name, value)
        or (name.lower().endswith(("key", "token")) and re.search(_RANDOM_RUN, value))
    ):
        return SETTING_MARKER
    if "://" in value:
        value = re.sub(r"(?<=[?&])([\w.-]+)=[^&\s]*", _hidden_if_secret, value)
    if re.match(r"[\w.-]+=|Data Source=|jdbc:", value):  # a connection string, or a command's flag
        value = re.sub(r"(?<![^;\s])([\w.-]+)=[^;\s]*", _hidden_if_secret, value)
    return redact(value).replace(MARKER, SETTING_MARKER)


def _hidden_if_secret(pair: re.Match[str]) -> str:
    return f"{pair[1]}={SETTING_MARKER}" if is_secret_parameter(pair[1]) else pair[0]
