"""Each channel's value in each run, with the distance that suits it."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from swaycheck_analyzers._framing.graphs import walks
from swaycheck_analyzers._framing.keywords import Keywords
from swaycheck_analyzers._framing.sample import Sample
from swaycheck_analyzers._framing.words import words
from swaycheck_analyzers._runs.record import Run
from swaycheck_analyzers._stats.distances import Measure, Numbers, Sets, Walks

DOCUMENT_CHANNELS = ("retrieved", "read", "cited")
_SITE = re.compile(r"https?://(?:www\.)?([^/?#]+)", re.IGNORECASE)


class View(NamedTuple):
    """A way to compare a channel."""

    channel: str
    by: str = ""  # a coarser stand-in for documents that no two runs share


def measures_of(sample: Sample, keywords: Keywords) -> dict[str, Measure]:
    """All nine channels. `stats.scan` turns any of them into per-pair estimates."""
    runs = sample.runs
    return {
        "keywords": Sets(keywords.kept),
        "tools": Sets(run.tools for run in runs),
        "graph": Walks(walks(runs)),
        "retrieved": Sets(run.retrieved for run in runs),
        "read": Sets(run.read for run in runs),
        "cited": Sets(run.cited for run in runs),
        "score": Numbers(_score_share(run, sample) for run in runs),
        "recommendation": Sets(None if run.recommendation is None else [run.recommendation] for run in runs),
        "confidence": Numbers(run.confidence for run in runs),
    }


def coarser_views(sample: Sample, channel: str) -> dict[View, Sets]:
    """A document channel by site and by the words of its titles, where the runs show them."""

    def view(parts: Callable[[Run, str], Iterable[str]]) -> Sets:
        return Sets(
            None if documents is None else [part for document in documents for part in parts(run, document)]
            for run, documents in ((run, getattr(run, channel)) for run in sample.runs)
        )

    views = {View(channel, "site"): view(_site), View(channel, "title words"): view(_title_words)}
    return {key: sets for key, sets in views.items() if sets.items}


def _site(_: Run, document: str) -> list[str]:
    return [match[1].lower()] if (match := _SITE.match(document)) else []


def _title_words(run: Run, document: str) -> list[str]:
    return [word.term for word in words(run.titles.get(document, "")) if word.role == "keyword"]


def _score_share(run: Run, sample: Sample) -> float | None:
    if run.score is None:
        return None
    low, high = sample.scales[run.scenario]
    return (run.score - low) / (high - low)
