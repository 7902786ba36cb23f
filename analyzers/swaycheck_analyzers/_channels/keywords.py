"""What each run searched for, apart from its echo: the words that it repeats from its own arm's text."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.words import NO_ECHO, Echo, echo_of, without_echo, words
from swaycheck_analyzers._compare.terms import CaseRuns, Channel, Items, Refined

_ECHO_UNKNOWN = Notice(
    "echo_unknown",
    "The wordings are unknown, so queries that merely repeat them count as a difference in keywords. "
    "Give each run's `prompt`, or pass --pairs, to leave that echo out.",
)


def by_meaning(model: str) -> Channel:
    """Return the keywords channel with queries compared by their embeddings under the named model."""
    return replace(KEYWORDS, refine=partial(_meanings, model=model))


def _keywords(cases: Sequence[CaseRuns]) -> Refined:
    """Split each run's queries into keywords and echo. Both are None where no word could be read."""
    kept: list[Items | None] = []
    echoed: list[Items | None] = []
    spellings: dict[str, str] = {}
    # Where no run searches at all, searches may have happened unseen.
    any_search = any(map(_searches, cases))
    echoes = list(map(_echo, cases))
    splitters = {echo: _Splitter(echo or NO_ECHO, spellings) for echo in set(echoes)}
    for case, echo in zip(cases, echoes, strict=True):
        split = splitters[echo].__getitem__
        for one in (*case.finished[0], *case.finished[1]):
            own: list[str] = []
            repeated: list[str] = []
            for terms, echo_terms in map(split, " ".join(one.run.queries or ()).split()):
                own += terms
                repeated += echo_terms
            known = own or repeated or (one.run.queries == () and any_search)
            kept.append(tuple(own) if known else None)
            echoed.append(tuple(repeated) if known else None)
    caveat = _ECHO_UNKNOWN if None in echoes else None
    return Refined(values=kept, echo=echoed, spellings=spellings, caveat=caveat)


def _meanings(cases: Sequence[CaseRuns], model: str) -> Refined:
    from swaycheck_analyzers._channels.meaning import query_directions  # loads numpy

    keywords = _keywords(cases)
    queries = [
        tuple(sorted({without_echo(query, echo) for query in one.run.queries or ()} - {""}))
        for case in cases
        for echo in [_echo(case) or NO_ECHO]
        for one in (*case.finished[0], *case.finished[1])
    ]
    searches = [
        None if kept is None else own if kept else ()
        for kept, own in zip(keywords.values, queries, strict=True)
    ]
    assumption = f"Queries were compared by meaning, with {model}."
    return replace(keywords, measure=query_directions(searches, model), assumption=assumption)


def _searches(case: CaseRuns) -> bool:
    return any(one.run.queries for arm in case.finished for one in arm)


def _echo(case: CaseRuns) -> Echo | None:
    """Return the words that tell a case's arms apart, or None if they matter and an arm's text is unknown."""
    if not _searches(case):
        return NO_ECHO
    first, second = case.texts()
    return echo_of(first, second) if first and second else None


class _Splitter(dict[str, tuple[Items, Items]]):
    """The keywords and the echo of each stretch of text between spaces, read once."""

    def __init__(self, echo: Echo, spellings: dict[str, str]) -> None:
        self._echo = echo
        self._spellings = spellings  # by term: the shortest

    def __missing__(self, chunk: str) -> tuple[Items, Items]:
        found = [word for word in words(chunk, self._echo) if word.role != "stop"]
        for term, spelling, _ in found:
            self._spellings[term] = min(self._spellings.get(term, spelling), spelling, key=len)
        self[chunk] = (
            tuple(word.term for word in found if word.role == "keyword"),
            tuple(word.term for word in found if word.role == "echo"),
        )
        return self[chunk]


KEYWORDS = Channel(
    name="keywords",
    stage="Search",
    about="the words it searches for",
    distance="set",
    read=attrgetter("queries"),
    refine=_keywords,
    sorts_runs=True,
    heading="Search keywords",
)
