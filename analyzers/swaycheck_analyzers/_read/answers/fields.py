"""A field of an answer: its name, the keys and lines that hold it, and how its value is read."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Generic, NamedTuple, TypeVar

from swaycheck._contract.tool_names import words_in
from swaycheck_analyzers._read.tables.cells import label_key, name_key

_T = TypeVar("_T")

# A rank says how plainly a mention is the author's own verdict. Only the best rank in an answer counts.
FINAL, LABELLED, QUALIFIED, PHRASE, GRADE = 4, 3, 2, 1, 0
STRUCTURED = FINAL  # added to a key's rank, so that any key outranks any prose

Mention = tuple[int, _T]  # a rank and a value

_OWN_WORDS = frozenset({"overall", "investment", "trade", "total", "my", "our", "recommended"})
_OTHERS_WORDS = frozenset({"analyst", "consensus", "previous", "prior", "credit", "max", "min", "relevance"})


class Key(NamedTuple):
    """What a key of an object means to a field."""

    kind: str  # tells a field's keys apart, where it does not read them all alike
    rank: int
    is_sure: bool = True  # the key alone shows an attempt to answer, whatever its value


class Mentions:
    """Every value that an answer gives for its fields, with its rank."""

    __slots__ = ("attempted", "by_name")

    def __init__(self) -> None:
        self.by_name: defaultdict[str, list[Mention[Any]]] = defaultdict(list)
        self.attempted = False  # it has a field's key or label, or declines to answer

    def best(self, field: "Field[_T]") -> list[_T]:
        """Return the field's values of the highest rank, in the answer's order."""
        found = self.by_name[field.name]
        if len(found) < 2:
            return [found[0][1]] if found else []
        top = self.best_rank(field)
        return [value for rank, value in found if rank == top]

    def best_rank(self, field: "Field[_T]") -> int:
        """Return the rank of the field's best value, or 0 if it has none."""
        return max((rank for rank, _ in self.by_name[field.name]), default=0)


def _as_given(value: object, key: Key) -> list[Mention[Any]]:
    return [(key.rank, value)]


@dataclass(frozen=True, slots=True, eq=False)
class Field(Generic[_T]):
    """One part of an answer.

    Attributes:
        name: unique among the fields that are read together.
        keys: says what a key means to this field, or None. `keys_named` makes one.
        read: turns a key's value into mentions. It returns None to have the value searched as a nested
            answer. Of several fields that share a key, the first that reads the value gets it.
        in_prose: adds what a text says of the field. `lines_named` makes one. If several fields share
            one function, it is called once.
        decides: False for a field that only accompanies a decision, so that finding it ends no search.
        lone_number: reads an answer that is nothing but a number.
    """

    name: str
    keys: Callable[[str], Key | None]
    read: Callable[[object, Key], Sequence[Mention[_T]] | None] = _as_given
    in_prose: Callable[[str, Mentions], None] | None = None
    decides: bool = True
    lone_number: Callable[[float], _T] | None = None


def keys_named(*names: str) -> Callable[[str], Key | None]:
    """Return a finder of these keys, whatever their case and punctuation. Earlier names rank higher."""
    known: dict[str, Key] = {}
    for place, name in enumerate(names):
        known.setdefault(name_key(name), Key(name, STRUCTURED + len(names) - place))
    return lambda key: known.get(name_key(key))


def lines_named(*names: str) -> Callable[[str], list[str]]:
    """Return a finder of the values in sentences such as "Name: value" and "My final name is value"."""
    line = re.compile(
        r"(?:^|(?<=[.!?] ))[\W_]{0,8}(?:(?:my|the|final|revised) ){0,3}"
        rf"(?:{'|'.join(map(re.escape, names))})"
        r"[*_ ]{0,4}(?:[:：=]|\bis\b:?)[*_ ]{0,8}(.{1,400}?)(?:\.? {0,8}$|\. )",
        re.IGNORECASE | re.MULTILINE,
    )
    return line.findall


def own_words(key: str) -> list[str]:
    """Return the words of a key, or none if it holds another's view or a limit, as `analyst_view` does."""
    words = words_in(key[:100])
    return words if _OTHERS_WORDS.isdisjoint(words) else []


def rank_of(words: list[str]) -> int:
    """Return a key's rank from the words before its last: `final_x`, then `overall_x`, then `other_x`."""
    if words[0] == "final":
        return STRUCTURED + FINAL
    return STRUCTURED + (LABELLED if _OWN_WORDS.issuperset(words[:-1]) else QUALIFIED)


@lru_cache(maxsize=4096)
def normal_label(label: str) -> str:
    """Return the spelling in which labels are compared: `**STRONG_BUY!**` is `strong buy`."""
    return label_key(without_emphasis(label).replace("_", " ").rstrip(".。!！ "))


def without_emphasis(text: str) -> str:
    """Return a value without the Markdown emphasis and quotation marks around it."""
    return text.strip('*_`"“” ')
