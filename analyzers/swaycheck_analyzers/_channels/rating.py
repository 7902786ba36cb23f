"""The preset for an answer that is a rating: a score, a recommendation and a confidence."""

from operator import attrgetter

from swaycheck_analyzers._compare.terms import Channel

_STAGE = "Recommendation"

SCORE = Channel(
    name="score",
    stage=_STAGE,
    about="the score it gives",
    distance="number",
    read=attrgetter("score"),
    read_scale=attrgetter("score_scale"),
    part="conclusion",
    sorts_runs=True,
    option="--field score=NAME with its --scale",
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
    option="--field recommendation=NAME",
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
