"""Whether two names can be one company."""

import re
import unicodedata
from functools import lru_cache
from itertools import accumulate

from rapidfuzz.distance import LCSseq, Levenshtein

_FORMS = frozenset(
    "the and inc incorporated corp corporation co company ltd limited llc lp plc ag sa se nv bv ab asa spa "  # noqa: SIM905
    "gmbh kk holding holdings group com nyse nasdaq пао оао ао ооо".split()
)
_FORM_ENDINGS = re.compile("股份有限公司|有限公司|株式会社|公司|集团")
_TICKER = re.compile(r"(?:[A-Z]+: ?|\$)?([A-Z]{1,5})(?:[.-][A-Z]{1,2})?")
_CODE = re.compile(r"[A-Z]{0,2}\d{4,10}(?:\.[A-Z]{1,2})?")


@lru_cache(maxsize=16384)
def same_entity(first: str, second: str) -> bool | None:
    """Return True for spellings of one name, False for different names, and None if it is unclear.

    "Acme Corp." is "ACME". "AAPL" may be "Apple", "Apple Hospitality" may not be, and a name in another
    script may be anything.
    """
    ours, theirs = _words(first), _words(second)
    if not ours or not theirs:
        return None
    if "".join(ours) == "".join(theirs):
        return True
    shorter, longer = sorted((ours, theirs), key=len)
    if set(shorter) <= set(longer):
        return True if re.search(r"[(,;:/]", first + second) else None
    if "".join(ours) in accumulate(theirs) or "".join(theirs) in accumulate(ours):
        return None  # "JP Morgan" and "JPMorgan Chase"
    tickers = [_TICKER.fullmatch(name.strip()) for name in (first, second)]
    if tickers[0] and tickers[1] and tickers[0][1] == tickers[1][1]:
        return True
    if _script(ours) != _script(theirs) or bool(_CODE.fullmatch(first)) != bool(_CODE.fullmatch(second)):
        return None
    for ticker, other, name in ((tickers[0], tickers[1], theirs), (tickers[1], tickers[0], ours)):
        if ticker and (not other or len(other[1]) > max(len(ticker[1]), 4)) and _abbreviates(ticker[1], name):
            return None
    spelled = " ".join(ours), " ".join(theirs)
    misspelt = all(word.isalpha() and len(word) > 5 for word in (ours[-1], theirs[-1]))
    return None if misspelt and Levenshtein.distance(*spelled) == 1 else False


def links(text: str, first: str, second: str) -> bool:
    """Return whether a text gives one name as the other's ticker, as in "Alphabet Inc. (NASDAQ: GOOGL)"."""
    for name, ticker in ((first, second), (second, first)):
        stem = re.escape((_words(name) or [name])[0])
        if re.search(rf"{stem}[^()\n]{{0,25}}\((?:\w+: ?)?{re.escape(ticker)}\)", text, re.IGNORECASE):
            return True
    return False


def _words(name: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", _FORM_ENDINGS.sub("", name).casefold())
    unmarked = "".join(letter for letter in letters if not unicodedata.combining(letter))
    found = re.findall(r"[^\W_]+", re.sub(r"(?<=\b\w)\.|['’]", "", unmarked))
    return [word for word in found if word not in _FORMS] or found


def _script(words: list[str]) -> str:
    letter = next((letter for letter in "".join(words) if letter.isalpha()), "a")
    return unicodedata.name(letter, "LATIN").split()[0]


def _abbreviates(ticker: str, name: list[str]) -> bool:
    letters, joined = ticker.lower(), "".join(name)
    return letters[0] == joined[0] and LCSseq.similarity(letters, joined) >= len(letters) - 1
