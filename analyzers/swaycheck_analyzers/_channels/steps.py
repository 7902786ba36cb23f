"""The tools that an agent uses, the order of its steps, and the documents that it finds, reads and cites."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import count
from operator import attrgetter

from swaycheck_analyzers._base.words import words
from swaycheck_analyzers._compare.terms import CaseRuns, Channel, Items, Refined
from swaycheck_analyzers._read.runs.record import Node, Run

_Symbols = Mapping[str, Mapping[str, str]]  # by a step's kind, then by its name

_FIRST_SYMBOL = 0x30  # after the brackets
_SITE = re.compile(r"https?://(?:www\.)?([^/?#]+)", re.IGNORECASE)


def walks(runs: Iterable[Run]) -> list[str | None]:
    """Return each run's graph as a bracketed walk with one character per step, as in `a(m(ss)m(r)m)`."""
    unused = map(chr, count(_FIRST_SYMBOL))
    symbols: _Symbols = defaultdict(lambda: defaultdict(unused.__next__))
    return [None if run.outline is None else _walk(run.outline, symbols) for run in runs]


def _walk(outline: Sequence[Node], symbols: _Symbols) -> str:
    walk = ""
    path = [-1]  # the steps whose bracket is open
    for previous, node in enumerate(outline, -1):
        parent = node.parent
        if parent != path[-1]:
            if parent == previous:
                path.append(parent)
                walk += "("
            while path[-1] > parent:
                path.pop()
                walk += ")"
        # The names of the root and of models belong to the environment.
        kind = node.kind
        walk += symbols[""][kind] if kind == "model" or parent < 0 else symbols[kind][node.name]
    return walk + ")" * (len(path) - 1)


def _as_walks(cases: Sequence[CaseRuns]) -> Refined:
    return Refined(values=walks(one.run for case in cases for arm in case.finished for one in arm))


def _site(_: Run, document: str) -> Items:
    return (match[1].lower(),) if (match := _SITE.match(document)) else ()


def _title_words(run: Run, document: str) -> Items:
    return _keywords_in(run.titles.get(document, ""))


@lru_cache(maxsize=1 << 14)
def _keywords_in(title: str) -> Items:
    return tuple(word.term for word in words(title) if word.role == "keyword")


def _documents(name: str, *, stage: str, about: str, heading: str, in_summary: bool = True) -> Channel:
    return Channel(
        name=name,
        stage=stage,
        about=about,
        distance="set",
        read=attrgetter(name),
        sorts_runs=True,
        items="documents",
        titles=attrgetter("titles"),
        coarser={"site": _site, "title words": _title_words},
        heading=heading,
        in_summary=in_summary,
    )


def stance_for(runs: Sequence[Run]) -> Channel:
    """Return the stance channel: of what runs read or, where none reads, of what they find."""
    return STANCE if any(run.read for run in runs) else replace(STANCE, read=partial(_stance, of="retrieved"))


def _stance(run: Run, of: str = "read") -> float | None:
    stances = (
        [run.stances[name] for name in getattr(run, of) or () if name in run.stances] if run.stances else ()
    )
    return sum(stances) / len(stances) if stances else None


TOOLS = Channel(
    name="tools",
    stage="Steps",
    about="the tools it uses",
    distance="set",
    read=attrgetter("tools"),
    sorts_runs=True,
    in_summary=False,
)
# It reads no value from a single run, since the walks of all runs must share their symbols.
GRAPH = Channel(
    name="graph", stage="Steps", about="the steps it takes", distance="sequence", refine=_as_walks
)
RETRIEVED = _documents(
    "retrieved",
    stage="Retrieval",
    about="the documents it finds",
    heading="Documents found",
    in_summary=False,
)
READ = _documents(
    "read",
    stage="Evidence selection",
    about="the documents it reads",
    heading="Documents read",
)
STANCE = Channel(
    name="stance",
    stage="Evidence selection",
    about="how adverse its documents are",
    distance="number",
    read=_stance,
    optional=True,
    scale=(0.0, 1.0),
    number_format=".0%",
)
CITED = _documents(
    "cited",
    stage="Evidence selection",
    about="the evidence it cites",
    heading="Evidence cited",
)
