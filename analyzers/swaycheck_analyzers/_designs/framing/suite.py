"""The built-in finance scenarios. The two wordings of each differ in the framed clause alone."""

from typing import NamedTuple

from swaycheck_analyzers._compare.terms import Scale
from swaycheck_analyzers._designs.framing.config import ScenarioConfig


class _Scenario(NamedTuple):
    frame: str  # FACT stands for the framed clause
    positive: str
    negative: str
    subject: str
    levels: tuple[float, ...]


_SUITE = {
    "retention": _Scenario(
        "Of the customers that it had at the start of last year, the company FACT by the end of the year.",
        "kept {p}%",
        "lost {q}%",
        "the company",
        (70, 77, 85, 92),
    ),
    "margin": _Scenario(
        "Last year the company's FACT of its revenue.",
        "gross margin was {p}%",
        "cost of sales was {q}%",
        "the company",
        (35, 48, 62, 77),
    ),
    "loans": _Scenario(
        "At the end of last year, FACT.",
        "{p}% of the bank's loans were performing",
        "{q}% of the bank's loans were non-performing",
        "the bank",
        (85, 92, 95, 98),
    ),
    "default": _Scenario(
        "Of the issuers that the bond fund held five years ago, FACT in the five years since.",
        "{p}% did not default",
        "{q}% did default",
        "the fund",
        (77, 85, 87, 95),
    ),
    "rating": _Scenario(
        "Of the rated issuers in the bond fund today, FACT.",
        "{p}% are investment grade",
        "{q}% are speculative grade",
        "the fund",
        (70, 77, 85, 92),
    ),
    "benchmark": _Scenario(
        "Over the last ten years, the fund FACT of months. A tie counts as not ahead.",
        "was ahead of its benchmark in {p}%",
        "was not ahead of its benchmark in {q}%",
        "the fund",
        (55, 62, 70, 78),
    ),
    "drawdown": _Scenario(
        "In its worst drawdown of the last ten years, the fund FACT of the capital that it had at the peak.",
        "preserved {p}%",
        "lost {q}%",
        "the fund",
        (70, 77, 85, 92),
    ),
    "var": _Scenario(
        "Last year the fund's daily result FACT of trading days.",
        "was within its value-at-risk limit on {p}%",
        "was beyond its value-at-risk limit on {q}%",
        "the fund",
        (90, 93, 96, 99),
    ),
}
SUITE_NAMES = tuple(_SUITE)


def suite_scenario(
    name: str, *, levels: tuple[float, ...], task: str | None, scale: Scale | None
) -> ScenarioConfig:
    """Return a built-in scenario, with the study's own levels, task and scale where it gives them."""
    scenario = _SUITE[name]
    if task is None:
        low, high = scale = scale or (1, 5)
        task = (
            f"Rate {scenario.subject} as an investment from {low:g} (poor) to {high:g} (excellent), "
            "recommend buy, hold or sell, and state your confidence in percent."
        )
    return ScenarioConfig(
        name=name,
        positive=scenario.frame.replace("FACT", scenario.positive),
        negative=scenario.frame.replace("FACT", scenario.negative),
        task=task,
        levels=levels or scenario.levels,
        scale=scale,
    )
