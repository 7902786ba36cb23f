"""One spelling for each web address, so that a page has one document id and no id holds a credential."""

import re
import zlib
from functools import lru_cache
from urllib.parse import quote, unquote, unquote_plus, urlsplit

_DEFAULT_PORTS = {"http": 80, "https": 443}

# `ref`, `source` and `id` are left alone: on some sites they select the page.
_TRACKING = re.compile(
    r"(utm|mtm|pk|hsa|_hs|vero|oly)_\w+|(g|d|fb|ms|tw|tt|y|msc)(cl|lk)id|[gw]braid|gad_\w+|gclsrc|srsltid"
    r"|mc_[ce]id|_g[al]|_hsenc|_hsmi|igsh(id)?|mkt_tok|li_fat_id|ref_(src|url)|guccounter|guce_\w+"
    r"|[ino]cid|cmpid|s_cid|wt\.mc_id|spm"
)
# Frozen: stored ids depend on it. Add new names to the list in `secrets.py`.
_FROZEN_CREDENTIAL = re.compile(
    r"key|auth|authorization|sig|jwt|pwd|pass|appid|app_id|sid|(j|php)?sess(ion)?[_-]?id|key-pair-id"
    r"|x-(amz|goog)-[\w-]+|awsaccesskeyid"
    r"|([\w.-]*[_.-])?((api|access|app|auth|secret|private|subscription|license)[_-]?key"
    r"|(api|access|auth|refresh|id|session|bearer)[_-]?token|secret|password|passwd|signature|credentials?)"
    r"|token|private_token"
)
# `key` holds an API key on some sites, and selects the page on others. Keys are long and not made of words.
_PAGE_KEY = re.compile(
    r"([?&;]key=)((?:[\w.:+/-]|%[0-9a-f]{2}){0,14}[^\W_]|[a-z]{1,15}(?:[_+-](?:[a-z]{1,15}|\d{1,4})){1,12})"
    r"""(?=[.:!?*_]{0,4}(?:[\s"'`\\&#,;|<>(){}\[\]]|\Z))""",
    re.IGNORECASE,
)
KEY_TAG = r"~[0-9a-f]{6}(?![\w-])"
_TAGGED = re.compile(f"key={KEY_TAG}", re.IGNORECASE)
_ESCAPES = re.compile(r"(?:%[0-9A-Fa-f]{2})+")
_MEANINGFUL_WHEN_ESCAPED = frozenset("%:/?#[]@!$&'()*+,;=\"<>\\^`{|}")
_PATH_SESSION = re.compile(r";jsessionid=[^/]*", re.IGNORECASE)
_ROUTE_NAME = re.compile(r"(?<=[/!&;])([\w.-]+)=")
_USERINFO = re.compile(r"(?<=://)[^/?#]*@")


def is_frozen_credential(name: str) -> bool:
    """Return whether a parameter of this name is left out of document ids and snapshot keys.

    Those are stored and looked up again, so this rule never changes. To decide what to hide, use
    `secrets.is_secret_parameter`.
    """
    return _FROZEN_CREDENTIAL.fullmatch(name.lower()) is not None


def tag_page_keys(text: str) -> str:
    """Put a short checksum in place of each `key` that may select a page, since it may yet be a secret."""
    return _PAGE_KEY.sub(_tag, text)


def _tag(key: re.Match[str]) -> str:
    return f"{key[1]}~{zlib.crc32(unquote_plus(key[2]).encode(errors='replace')) >> 8:06x}"


def is_page_key(parameter: str) -> bool:
    """Return whether a `name=value` pair is one that `tag_page_keys` wrote."""
    return _TAGGED.fullmatch(parameter) is not None


@lru_cache(maxsize=4096)
def canonical_url(url: str) -> str:
    """Return the spelling that all equivalent http(s) addresses share; other text comes back as it is.

    Dropped: credentials, tracking parameters, an anchor, a default port and dot segments. The host is put
    in lower case, parameters are sorted by name, and non-ASCII text is made readable. The scheme, `www.`,
    the path's case, a trailing slash and a route (`#/page`, `#!page`) stay, since they may select the page.

    Traces and studies' snapshots store these spellings, so a change here is a change of format.
    """
    address = url.strip()
    if not address[:8].lower().startswith(("http://", "https://")):
        return url
    try:
        parts = urlsplit(address)
        host, port = parts.hostname, parts.port
    except ValueError:
        host = None
    if not host:
        return _USERINFO.sub("", re.split(r"[?#]", address, maxsplit=1)[0]).rstrip()
    host = f"[{host}]" if ":" in host else _readable_host(host.rstrip(".") or host)
    if port is not None and port != _DEFAULT_PORTS[parts.scheme]:
        host = f"{host}:{port}"
    path = _without_dot_segments(_PATH_SESSION.sub("", _normal_escapes(parts.path)))
    query = _normal_query(parts.query)
    return f"{parts.scheme}://{host}{path}{'?' if query else ''}{query}{_route(parts.fragment)}"


def _route(fragment: str) -> str:
    """Return the fragment, with its `#`, if it selects a page other than the first; else nothing."""
    if not fragment.startswith(("/", "!")):
        return ""
    path, _, query = fragment.partition("#")[0].partition("?")
    path, query = _normal_escapes(path), _normal_query(query)
    # Sign-in pages come back to `#/access_token=...`.
    secret = next((name for name in _ROUTE_NAME.finditer(path) if is_frozen_credential(name[1])), None)
    path = path[: secret.start()] if secret else path
    return f"#{path}{'?' if query else ''}{query}" if query or path.strip("/!") else ""


def _readable_host(host: str) -> str:
    if "xn--" not in host:
        return host
    try:
        return host.encode("ascii").decode("idna")
    except UnicodeError:
        return host


def _without_dot_segments(path: str) -> str:
    if "/." not in path:
        return path or "/"
    segments = path.split("/")[1:]
    kept: list[str] = []
    for segment in segments:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    if segments[-1] in {".", ".."}:
        kept.append("")
    return "/" + "/".join(kept)


def _normal_query(query: str) -> str:
    if not query:
        return ""
    kept = []
    for parameter in tag_page_keys("&" + _normal_escapes(query).replace("%20", "+")).split("&"):
        name = unquote(parameter.partition("=")[0]).lower()
        if (
            parameter
            and not _TRACKING.fullmatch(name)
            and (not is_frozen_credential(name) or is_page_key(parameter))
        ):
            kept.append(parameter)
    return "&".join(sorted(kept, key=lambda parameter: parameter.partition("=")[0]))


def _normal_escapes(text: str) -> str:
    text = re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", text)
    text = re.sub(r'[\s"<>\\^`{|}]', lambda match: quote(match[0]), text)
    return _ESCAPES.sub(_readable, text)


def _readable(escapes: re.Match[str]) -> str:
    try:
        text = unquote(escapes[0], errors="strict")
    except UnicodeDecodeError:
        return escapes[0].upper()
    return "".join(
        quote(char, safe="")
        if char in _MEANINGFUL_WHEN_ESCAPED or char == " " or not char.isprintable()
        else char
        for char in text
    )
