"""What each run searched for, apart from the words that it merely repeats from its own wording."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from swaycheck_analyzers._framing.sample import Pair, Sample
from swaycheck_analyzers._framing.settings import Settings
from swaycheck_analyzers._framing.words import NO_ECHO, Echo, echo_of, words

_MOST_PROMPTS = 32  # per arm of a pair

Terms = tuple[str, ...]


@dataclass(slots=True)
class Keywords:
    """By run, None where no query was observed or no word could be read from it."""

    kept: list[Terms | None] = field(default_factory=list)
    echoed: list[Terms | None] = field(default_factory=list)
    echoes: list[Echo] = field(default_factory=list)  # by pair
    written: dict[str, str] = field(default_factory=dict)  # by term: its shortest spelling
    echo_known: bool = True  # the wordings were known for every pair that has queries


def keywords_of(sample: Sample, settings: Settings) -> Keywords:
    found = Keywords()
    for pair in sample.pairs:
        runs = [*pair.finished[0], *pair.finished[1]]
        queries = dict.fromkeys(query for run in runs for query in run.queries or ())
        first, second = _wordings(pair, sample.arms, settings) if queries else ((), ())
        echo = echo_of(first, second) if first and second else NO_ECHO
        found.echoes.append(echo)
        found.echo_known &= bool(first and second) or not queries
        parsed = {query: _parse(query, echo, found.written) for query in queries}
        for run in runs:
            parts = [part for query in run.queries or () if (part := parsed[query])]
            known = bool(parts) or run.queries == ()
            found.kept.append(tuple(term for kept, _ in parts for term in kept) if known else None)
            found.echoed.append(tuple(term for _, echoed in parts for term in echoed) if known else None)
    return found


def _wordings(pair: Pair, arms: tuple[str, str], settings: Settings) -> list[Sequence[str]]:
    declared = settings.wordings.get(pair.name, {})
    return [
        declared.get(arm) or list(dict.fromkeys(run.prompt for run in runs if run.prompt))[:_MOST_PROMPTS]
        for arm, runs in zip(arms, pair.finished, strict=True)
    ]


def _parse(query: str, echo: Echo, written: dict[str, str]) -> tuple[Terms, Terms] | None:
    kept: list[str] = []
    echoed: list[str] = []
    for term, spelling, role in words(query, echo):
        if role == "stop":
            continue
        (echoed if role == "echo" else kept).append(term)
        if term not in written or len(spelling) < len(written[term]):
            written[term] = spelling
    return (tuple(kept), tuple(echoed)) if kept or echoed else None
