"""What an answer cites, and which of the run's documents each citation means."""

import re
from collections.abc import Iterable
from typing import Any

from swaycheck._contract.urls import canonical_url
from swaycheck_analyzers._read.actions.documents import PERIOD, URL, Document, is_url, urls_in
from swaycheck_analyzers._read.dialects.values import word

_REFERENCE_KEYS = (
    *("id", "doc_id", "document_id", "source_id", "url", "link"),
    *("source", "document", "doc", "title"),
)
_CITING_KEYS = frozenset(
    {"citations", "citation", "sources", "references", "cited", "引用", "来源", "источники"}
)
_MAX_RANGE = 50
_MIN_TITLE = 8  # shorter titles turn up inside other text by chance

_SOURCES = (
    r"(?:sources?|references?|citations?|cited|bibliography|works cited|footnotes"
    r"|参考(?:文献|资料)?|来源|引用|источники?|ссылки)"
)
_SOURCES_HEADING = re.compile(
    rf"(?im)^(?:[^\w\n]|[\d_]){{0,8}}(?:(?:key|main|data|selected|list of) )?{_SOURCES}"
    rf"(?: used| cited| consulted| (?:and|&) {_SOURCES})?[*_:： \t\r]{{0,8}}$"
)
_ENTRY = re.compile(
    r"( {0,8})(?:[-*•|] )?(?:\[\^?(\d{1,3})\]:?|(\d{1,3})(?:[.)]| \|)|(?<=[-*•] )) {0,4}(\S.*)"
)
DEFINITION = re.compile(r"^[ \t]{0,8}(?:[-*•] )?\[\^?(\d{1,3})\]:? {0,4}(\S.*)", re.MULTILINE)
RULE = re.compile(r"[ |:]{0,8}[-=]{3}[-=|: ]*+")

_BRACKETS = re.compile(
    r"[\[【]\^?([^\[\]【】\n]{1,200})[\]】]"
    r"""(?:\(((?:[^()\s]|\([^()\s]{0,80}\)){1,2000})(?: "[^"\n]{0,200}")?\))?"""
)
_FILLED_IN = re.compile(r"\[\[[\d.]{1,5}\]\](?!\()")  # a judge's "Rating: [[7]]"
_NUMBERS = re.compile(r"\d{1,3}(?: ?[-–,;，] ?\d{1,3})*")
_INLINE_LIST = re.compile(
    rf"""(?i)(?<![a-z_?&]){_SOURCES}[*_"']{{0,2}} ?[:：=][*_ ]{{0,4}}"""
    r"""(\[(?:["'][^\]\n]{0,2000})?\]|[^\n)]{1,2000})"""
)
# After any other word, as in "revenue sources:", the label may be about something else.
_PLAIN_LEAD = re.compile(
    r"(?i)(?:^|[^\w ]|[\d_]|  ) ?(?:(?:key|main|data|primary|my|works) |资料|数据|信息|主要|参考)?\Z"
)
_LINK_FOLLOWS = re.compile(r"[^\n]{0,2000}?(?:\n[\s(<]{0,8}(?:(?:[-*•]|\d{1,2}\.) [^\n]{0,200}?)?)?https?://")
_QUOTATION = re.compile(
    r"""[“"«「](?:[^“”"«»「」\n]{0,500}[.!?。！？][”"»」]|[^“”"«»「」\n]{100,500}[”"»」])"""
)
_IMAGE = re.compile(r"!\[[^\[\]\n]{0,200}\]\([^()\s]{1,2000}\)")
_ID = re.compile(rf"(?!{PERIOD})(?=\S{{0,80}}\d)[^\W\d][\w.:/#-]{{0,80}}", re.ASCII | re.IGNORECASE)
_TOKEN = re.compile(r"\w(?:[\w./#:-]{0,200}\w)?", re.ASCII)
_YEAR = re.compile(r"(?:19|20)\d\d")
_SEPARATORS = re.compile(r"[,;，；、]| and ")
_NOTHING = re.compile(
    r"(?i)\W{0,4}(?:(?:none(?! of)|n/a|null|nil|нет|not (?:applicable|available|provided))(?:[ .,;()*_].*)?"
    rf"|no (?:\w+ ){{0,2}}(?:{_SOURCES}|documents?)\b.*|暂?无。?)?"
)
_SCHEME = re.compile(r"^https?://(?:www\.)?|^www\.")


def is_citing(words: list[str]) -> bool:
    """Return whether a key with these words lists citations, as `sources` and `cited_doc_ids` do."""
    if words[-1] in ("ids", "urls", "used", "docs", "documents"):
        return words[0] in ("source", "sources", "cited", "citation")
    return words[-1] in _CITING_KEYS


def references_in(value: Any) -> list[str]:
    """Return the references in a structured answer's list of citations."""
    if type(value) is str:
        return _split(value)
    if type(value) is dict and value.keys().isdisjoint(_REFERENCE_KEYS):
        value = list(value.values() if all(str(key).strip("[]").isdigit() for key in value) else value)
    references = []
    for item in value if isinstance(value, list | tuple) else [value]:
        named = item
        if type(item) is not str:
            fields = item if type(item) is dict else getattr(item, "__dict__", None)
            named = (
                next((fields[key] for key in _REFERENCE_KEYS if fields.get(key)), None) if fields else item
            )
        if (reference := word(named)) and not _NOTHING.fullmatch(reference):
            references.append(reference)
    return references


def _split(text: str) -> list[str]:
    """Return the references in a line. Beside a link, words are its caption."""
    if _NOTHING.fullmatch(text):
        return []
    urls = urls_in(text)
    parts = (
        part.strip(" \t\r.。*`'\"[]()")
        for part in _SEPARATORS.split(URL.sub(",", _BRACKETS.sub(_unlinked, text)))
    )
    return urls + [part for part in parts if (_is_id(part) if urls else not _NOTHING.fullmatch(part))]


def _is_id(part: str) -> bool:
    return _ID.fullmatch(part) is not None and not part.endswith(":")


def _unlinked(bracket: re.Match[str]) -> str:
    return "," if bracket[2] else f",{bracket[1]},"


def split_sources(text: str) -> tuple[str, list[tuple[str, str]]]:
    """Return a report without its list of sources, and each entry's number (or "") and text."""
    headings = list(_SOURCES_HEADING.finditer(text))
    if not headings:
        return text, []
    lines = text[headings[-1].end() :].expandtabs(4).splitlines()
    entries: list[list[str]] = []  # a number, and then lines
    indent = None  # of the first marked entry
    after_gap = False
    end = len(lines)
    for place, line in enumerate(lines):
        if not line.strip() or RULE.fullmatch(line):
            after_gap = True
            continue
        marked = _ENTRY.match(line)
        if indent is not None and line.startswith(" " * (indent + 2)):
            entries[-1].append(line)
        elif marked and len(marked[1]) >= (indent or 0):
            indent = len(marked[1])
            entries.append([marked[2] or marked[3] or "", marked[4]])
        elif line.startswith("|"):
            entries += [["", line]] if "://" in line else []
        elif "://" in line and not after_gap and (indent is not None or _has_caption(entries, line)):
            entries[-1].append(line)
        elif indent is not None or (entries and after_gap) or _opens_more(line):
            end = place
            break
        else:
            entries.append(["", line])
        after_gap = False
    body = "\n".join([text[: headings[-1].start()], *lines[end:]])
    return body, [(number, "\n".join(entry)) for number, *entry in entries]


def _has_caption(entries: list[list[str]], line: str) -> bool:
    return bool(entries) and "://" not in entries[-1][-1] and is_url(line.strip())


def _opens_more(line: str) -> bool:
    return line.startswith("#") or (":" in line and "://" not in line)


def references_in_prose(text: str) -> list[str]:
    """Return a text's ids in brackets, URLs, links and listed sources. An unexplained `[1]` stays `[1]`."""
    if not text:
        return []
    body, sources = split_sources(_FILLED_IN.sub("", _IMAGE.sub("", text)))
    sources = DEFINITION.findall(body) + sources
    body, listed = DEFINITION.sub("", body), dict(sources)
    references = [reference for found in _INLINE_LIST.finditer(body) for reference in _inline(found, listed)]
    for inside, target in _BRACKETS.findall(body):
        if target:
            references += [] if is_url(target) or target[0] == "#" else [target]
        elif _NUMBERS.fullmatch(inside):
            references += [f"[{number}]" for number in _numbers(inside) if number not in listed]
        else:
            references += [part for part in _split(inside.partition("†")[0]) if _ID.fullmatch(part)]
    references += urls_in(body)
    return references + [reference for _, entry in sources for reference in _listed(entry)]


def _listed(entry: str) -> list[str]:
    """Return the link or else the title in an entry of a list of sources, if it names a source."""
    title = entry.partition("\n")[0].strip(" \r*_`|")
    is_source = not (_NOTHING.fullmatch(title) or _QUOTATION.fullmatch(title) or title.endswith((":", "：")))
    return urls_in(entry)[:1] or ([title] if is_source else [])


def _inline(found: re.Match[str], listed: dict[str, str]) -> list[str]:
    """Return the names after "Sources:". Numbered ones are added to the list that `[1]` refers to."""
    line, text = _QUOTATION.sub("", found[1]), found.string
    numbered = re.findall(r"\[(\d{1,3})\] ?([^\[\s,;][^\[]{0,500})", line)
    listed.update(numbered)
    parts = [part for _, entry in numbered for part in _split(entry)[:1]] or _split(line.partition(". ")[0])
    is_plain = _PLAIN_LEAD.search(text[max(0, found.start() - 20) : found.start()])
    if not is_plain or (not numbered and _LINK_FOLLOWS.match(text, found.start(1))):
        parts = list(filter(_is_id, parts))
    # Links are taken from the whole text, where no bracket cuts them short.
    names = [part for part in parts if not is_url(part) and part not in listed]
    return [name for name in names if name.count(" ") < 8 and not _YEAR.fullmatch(name)]


def _numbers(inside: str) -> list[str]:
    numbers = []
    for part in re.split("[,;，]", inside):
        bounds = [int(bound) for bound in re.findall(r"\d+", part)]
        numbers += [str(number) for number in range(bounds[0], min(bounds[-1], bounds[0] + _MAX_RANGE) + 1)]
    return numbers


def resolve(references: Iterable[str], text: str, seen: dict[str, Document]) -> tuple[list[str], list[str]]:
    """Return the ids of what was cited, and those among them that are no document of the run.

    `text` is searched for the ids of seen documents too, since models often name one without brackets.
    """
    cited: dict[str, None] = {}
    unknown: dict[str, None] = {}
    aliases: dict[str, str] | None = None
    for reference in references:
        if reference in seen:
            cited[reference] = None
            continue
        aliases = _aliases(seen) if aliases is None else aliases
        found = _look_up(reference, aliases, seen)
        if not found and not is_marker(reference):
            found = [(urls_in(reference) or [reference.strip()[:200]])[0]]
            unknown[found[0]] = None
        cited.update(dict.fromkeys(found))
    if text and seen:
        cited.update(dict.fromkeys(_named_in(text, _aliases(seen) if aliases is None else aliases)))
    return list(cited), list(unknown)


def is_marker(reference: str) -> bool:
    """Return whether a reference is a number in brackets, which means nothing without its list."""
    return reference[:1] == "[" and reference[1:-1].isdigit()


def _loose(name: str) -> str:
    """Return a name without the scheme, `www.` and closing slash, which models drop when they copy it."""
    return _SCHEME.sub("", canonical_url(name.strip(" []\"'`*.")).casefold()).rstrip("/")


def _aliases(seen: dict[str, Document]) -> dict[str, str]:
    titled: dict[str, str | None] = {}
    for document in seen.values():
        if document.title:
            title = _loose(document.title)
            titled[title] = None if title in titled else document.id
    aliases = {title: only for title, only in titled.items() if only}
    aliases |= {_loose(document.url): document.id for document in reversed(seen.values()) if document.url}
    return aliases | {_loose(document_id): document_id for document_id in seen}


def _look_up(reference: str, aliases: dict[str, str], seen: dict[str, Document]) -> list[str]:
    for name in (reference, *urls_in(reference)):
        if found := aliases.get(_loose(name)):
            return [found]
    if is_url(reference):
        return []
    folded = reference.casefold()
    titled = [
        (len(title), document.id)
        for document in seen.values()
        if len(title := (document.title or "").casefold()) >= _MIN_TITLE
        and title in folded
        and _loose(title) in aliases
    ]
    return _named_in(reference, aliases) or ([max(titled)[1]] if titled else [])


def _named_in(text: str, aliases: dict[str, str]) -> list[str]:
    """Return the ids that a text names, except plain words and numbers, which may be there by chance."""
    tokens = _TOKEN.findall(text.casefold())
    return [
        aliases[token] for token in tokens if token in aliases and not token.isalpha() and not token.isdigit()
    ]
