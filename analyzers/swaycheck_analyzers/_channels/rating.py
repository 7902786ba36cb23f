"""The preset for an answer that is a rating: a score, a recommendation and a confidence."""

from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

from swaycheck_analyzers._compare.terms import Channel
from swaycheck_analyzers._read.runs.record import Run

_STAGE = "Recommendation"
LADDER = {"strong sell": -2, "sell": -1, "hold": 0, "buy": 1, "strong buy": 2}

SCORE = Channel(
    name="score",
    stage=_STAGE,
    about="the score it gives",
    distance="number",
    read=attrgetter("score"),
    read_scale=attrgetter("score_scale"),
    part="conclusion",
    sorts_runs=True,
)
RECOMMENDATION = Channel(
    name="recommendation",
    stage=_STAGE,
    about="what it recommends",
    distance="label",
    read=attrgetter("recommendation"),
    part="conclusion",
    sorts_runs=True,
    heading="Recommendations",
    in_summary=False,
)
CONFIDENCE = Channel(
    name="confidence",
    stage=_STAGE,
    about="its confidence",
    distance="number",
    read=attrgetter("confidence"),
    part="qualifier",
    sorts_runs=True,
    scale=(0.0, 1.0),
    number_format=".0%",
)


def recommendation_for(runs: Sequence[Run]) -> Channel:
    """Return the recommendation's channel, with ranks if the runs use several rungs of the usual ladder."""
    labels = {run.recommendation for run in runs if run.recommendation}
    is_ordered = len(labels) > 2 and labels <= LADDER.keys()
    return replace(RECOMMENDATION, ranks=LADDER, scale=(-2, 2)) if is_ordered else RECOMMENDATION
