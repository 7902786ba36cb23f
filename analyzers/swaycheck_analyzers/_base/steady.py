"""Text without the ids and clocks that make every run's copy of it new."""

import re
from collections.abc import Mapping
from functools import lru_cache

_PER_RUN = re.compile(
    r"(?<![\d:])(?:\d\d?:[0-5]\d(?::[0-5]\d)? ?[AP]M|[0-2]\d:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?)(?!\d)"
    r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?<![0-9a-zA-Z])(?:[0-9a-f]{16,}|1[5-9]\d{8}(?:\d{3})?(?:\.\d+)?)(?![0-9a-zA-Z])"  # hashes, Unix times
)
_TOKEN = re.compile(r"[0-9A-Za-z]+(?:\.\d+)?(?: ?%)?")
_RANDOM_LETTERS = re.compile(r"[a-f]{6,}|(?:[A-Z]+[a-z]+){3,}[A-Z]*|[a-z]+(?:[A-Z]+[a-z]*){2,}")
_ID_CUE = re.compile(r"(?i)(?:#|(?:id|ref|req|request|session|ticket|trace|nonce)[ :=_-]{1,3})$")
_MOST_REPEATED = 0.2  # of a slot's values, which short ids reach by chance


@lru_cache(maxsize=4096)
def without_clocks(text: str) -> str:
    """Return a text without its times of day, Unix times, UUIDs and long hashes."""
    return _PER_RUN.sub("", text)


def steady_forms(uses: Mapping[str, int]) -> dict[str, str]:
    """Return each text without what is new in nearly every use of it, such as a counter or a request id.

    `uses` counts each text. Texts that differ only in tokens with digits are taken together, and
    a place in them is blanked where its tokens seldom repeat. A percentage is always a fact.
    """
    by_frame: dict[tuple[str, ...], list[tuple[str, list[str]]]] = {}
    for text in uses:
        frame, slots = _split(without_clocks(text))
        by_frame.setdefault(frame, []).append((text, slots))
    forms = {}
    for frame, members in by_frame.items():
        total = sum(uses[text] for text, _ in members)
        columns = zip(*(slots for _, slots in members), strict=True)
        is_new = [total > 1 and len(set(column)) > (1 - _MOST_REPEATED) * total for column in columns]
        for text, slots in members:
            kept = ["" if new else slot for slot, new in zip(slots, is_new, strict=True)]
            forms[text] = "".join(part + slot for part, slot in zip(frame, [*kept, ""], strict=True))
    return forms


def _split(text: str) -> tuple[tuple[str, ...], list[str]]:
    """Return the parts of a text around its possible ids, and those."""
    frame, slots, start = [], [], 0
    for token in _TOKEN.finditer(text):
        word = token[0]
        if not word.endswith("%") and (
            not word.isalpha()
            or _RANDOM_LETTERS.fullmatch(word)
            or _ID_CUE.search(text, max(token.start() - 12, 0), token.start())
        ):
            frame.append(text[start : token.start()])
            slots.append(word)
            start = token.end()
    return (*frame, text[start:]), slots
