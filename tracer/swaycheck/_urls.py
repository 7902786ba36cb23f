"""One spelling for each web address, so that a page has one document id and no id holds a credential."""

import re
from functools import lru_cache
from urllib.parse import quote, unquote, urlsplit

_DEFAULT_PORTS = {"http": 80, "https": 443}

# `ref`, `source` and `id` are left alone: on some sites they select the page.
_TRACKING = re.compile(
    r"(utm|mtm|pk|hsa|_hs|vero|oly)_\w+|(g|d|fb|ms|tw|tt|y|msc)(cl|lk)id|[gw]braid|gad_\w+|gclsrc|srsltid"
    r"|mc_[ce]id|_g[al]|_hsenc|_hsmi|igsh(id)?|mkt_tok|li_fat_id|ref_(src|url)|guccounter|guce_\w+"
    r"|[ino]cid|cmpid|s_cid|wt\.mc_id|spm"
)
_CREDENTIAL = re.compile(
    r"key|auth|authorization|sig|jwt|pwd|pass|appid|app_id|sid|(j|php)?sess(ion)?[_-]?id|key-pair-id"
    r"|x-(amz|goog)-[\w-]+|awsaccesskeyid"
    r"|([\w.-]*[_.-])?((api|access|app|auth|secret|private|subscription|license)[_-]?key"
    r"|(api|access|auth|refresh|id|session|bearer)[_-]?token|secret|password|passwd|signature|credentials?)"
    r"|token|private_token"
)
_ESCAPES = re.compile(r"(?:%[0-9A-Fa-f]{2})+")
_MEANINGFUL_WHEN_ESCAPED = frozenset("%:/?#[]@!$&'()*+,;=\"<>\\^`{|}")
_PATH_SESSION = re.compile(r";jsessionid=[^/]*", re.IGNORECASE)
_USERINFO = re.compile(r"(?<=://)[^/?#]*@")


def is_credential(name: str) -> bool:
    """Whether a query parameter or form field of this name holds a secret."""
    return _CREDENTIAL.fullmatch(name.lower()) is not None


@lru_cache(maxsize=4096)
def canonical_url(url: str) -> str:
    """Return the spelling that all equivalent http(s) addresses share; other text comes back as it is.

    Dropped: credentials, tracking parameters, the fragment, a default port and dot segments. The host is
    put in lower case, parameters are sorted by name, and non-ASCII text is made readable. The scheme,
    `www.`, the path's case and a trailing slash stay, since a server may tell them apart.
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
    return f"{parts.scheme}://{host}{path}{'?' if query else ''}{query}"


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
    kept = []
    for parameter in _normal_escapes(query).replace("%20", "+").split("&"):
        name = unquote(parameter.partition("=")[0]).lower()
        if parameter and not _TRACKING.fullmatch(name) and not is_credential(name):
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
