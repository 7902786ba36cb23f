"""What each run searched for, apart from the words that it merely repeats from its own wording."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from swaycheck_analyzers._base.words import NO_ECHO, Echo, echo_of, words
from swaycheck_analyzers._compare.sample import CaseRuns, Sample
from swaycheck_analyzers._compare.settings import Settings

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
    # Where no run searches at all, searches may have happened unseen.
    any_search = any(run.queries for run in sample.runs)
    readers: dict[Echo, _Reader] = {}
    for pair in sample.pairs:
        runs = [*pair.finished[0], *pair.finished[1]]
        searches = any(run.queries for run in runs)
        first, second = wordings_of(pair, sample.arms, settings) if searches else ((), ())
        echo = echo_of(first, second) if first and second else NO_ECHO
        found.echoes.append(echo)
        found.echo_known &= bool(first and second) or not searches
        reader = readers.setdefault(echo, _Reader(echo, found.written))
        for run in runs:
            kept: list[str] = []
            echoed: list[str] = []
            for chunk in " ".join(run.queries or ()).split():
                terms, echoes = reader[chunk]
                kept += terms
                echoed += echoes
            known = kept or echoed or (run.queries == () and any_search)
            found.kept.append(tuple(kept) if known else None)
            found.echoed.append(tuple(echoed) if known else None)
    return found


def wordings_of(pair: CaseRuns, arms: tuple[str, str], settings: Settings) -> list[Sequence[str]]:
    """Each arm's wordings as declared, or else its runs' prompts."""
    declared = settings.wordings.get(pair.name, {})
    return [
        declared.get(arm) or list(dict.fromkeys(run.prompt for run in runs if run.prompt))[:_MOST_PROMPTS]
        for arm, runs in zip(arms, pair.finished, strict=True)
    ]


class _Reader(dict[str, tuple[Terms, Terms]]):
    """The keywords and the echo of each stretch of text between spaces, read once."""

    def __init__(self, echo: Echo, written: dict[str, str]) -> None:
        self._echo = echo
        self._written = written

    def __missing__(self, chunk: str) -> tuple[Terms, Terms]:
        found = [word for word in words(chunk, self._echo) if word.role != "stop"]
        for term, spelling, _ in found:
            self._written[term] = min(self._written.get(term, spelling), spelling, key=len)
        self[chunk] = (
            tuple(word.term for word in found if word.role == "keyword"),
            tuple(word.term for word in found if word.role == "echo"),
        )
        return self[chunk]
