"""Each channel's value in each run, with the distance that suits it."""

import re
from functools import cache
from typing import NamedTuple

from swaycheck_analyzers._base.words import words
from swaycheck_analyzers._compare.graphs import walks
from swaycheck_analyzers._compare.keywords import Keywords
from swaycheck_analyzers._compare.sample import Sample
from swaycheck_analyzers._read.runs.record import Run
from swaycheck_analyzers._stats.distances import Measure, Numbers, Sets, Walks

DOCUMENT_CHANNELS = ("retrieved", "read", "cited")
_COARSER_RUNS = 6_000  # about the most that the coarser views look at,
_COARSER_REPEATS = 20  # unless that leaves an arm of a pair fewer than this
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
        "tools": _sets([run.tools for run in runs]),
        "graph": Walks(walks(runs)),
        "retrieved": _sets([run.retrieved for run in runs]),
        "read": _sets([run.read for run in runs]),
        "cited": _sets([run.cited for run in runs]),
        "score": Numbers(_score_share(run, sample) for run in runs),
        "recommendation": Sets(None if run.recommendation is None else [run.recommendation] for run in runs),
        "confidence": Numbers(run.confidence for run in runs),
    }


def _sets(values: list[tuple[str, ...] | None]) -> Sets:
    """What no run shows at all may have happened unseen, so it is unobserved, and no agreement."""
    return Sets(values if any(values) else [None] * len(values))


def coarser_views(sample: Sample, channel: str) -> dict[View, Sets]:
    """A document channel by site and by the words of its titles, where the runs show them."""
    most = max(_COARSER_RUNS // (2 * len(sample.pairs)), _COARSER_REPEATS)
    site, title_words = cache(_site), cache(_title_words)
    sites: list[list[str] | None] = []
    titles: list[list[str] | None] = []
    for runs in (arm for pair in sample.pairs for arm in pair.finished):
        # Equal runs are neighbours, so an even stride takes each kind in proportion.
        stride = -(-len(runs) // most)
        for index, run in enumerate(runs):
            documents = None if index % stride else getattr(run, channel)
            if documents is None:
                sites.append(None)
                titles.append(None)
            else:
                sites.append([name for one in documents if (name := site(one))])
                titles.append([term for one in documents for term in title_words(run.titles.get(one, ""))])
    views = {View(channel, "site"): Sets(sites), View(channel, "title words"): Sets(titles)}
    return {key: sets for key, sets in views.items() if sets.items}


def _site(document: str) -> str | None:
    return match[1].lower() if (match := _SITE.match(document)) else None


def _title_words(title: str) -> list[str]:
    return [word.term for word in words(title) if word.role == "keyword"]


def _score_share(run: Run, sample: Sample) -> float | None:
    if run.score is None:
        return None
    low, high = sample.scales[run.scenario]
    return (run.score - low) / (high - low)
