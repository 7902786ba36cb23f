"""What the framing reports are made from, and its JSON and HTML forms."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit

from markupsafe import Markup

from swaycheck_analyzers._compare.result import UNNAMED, Comparison, Scenario
from swaycheck_analyzers._designs.cures.result import NOTHING_TRIED, Cure
from swaycheck_analyzers._report import plots
from swaycheck_analyzers._report.framing import cure_words, verdict
from swaycheck_analyzers._report.framing.graph_drawing import draw_graph
from swaycheck_analyzers._report.framing.stages import stages_of
from swaycheck_analyzers._report.input_files import InputFile
from swaycheck_analyzers._report.page import render_page

_MOST_LABELLED_PAIRS = 5


@dataclass(frozen=True, slots=True, kw_only=True)
class FramingReport:
    """A comparison, and where it came from."""

    comparison: Comparison
    cure: Cure = NOTHING_TRIED
    command: str | None = None  # recomputes it
    manifest: Mapping[str, Any] | None = None  # of the study that made the runs
    asked: Sequence[Mapping[str, Any]] = ()  # the pairs and their wordings
    files: Sequence[InputFile] = ()
    jaeger: str | None = None  # the address of its UI
    simulated: bool = False

    def interventions(self) -> list[str]:
        """A sentence on each of the probe, the swap and the mitigations that the study had."""
        sentences = (
            cure_words.first_judgment(self.cure),
            cure_words.cause(self.cure, self.comparison),
            cure_words.remedy(self.cure),
        )
        return [sentence for sentence in sentences if sentence]

    def next_step(self) -> str:
        """What to do about the verdict."""
        if step := verdict.next_step(self.comparison):
            return step
        if self.manifest:
            return cure_words.next_step(self.cure)
        return "Find the cause and test a cure with a swaycheck study, which needs the agent itself."

    def to_dict(self) -> dict[str, Any]:
        """The JSON report."""
        return {**self.comparison.to_dict(), **self.cure.to_dict(), "simulated": self.simulated}

    def to_html(self) -> str:
        """One offline page."""
        comparison = self.comparison
        charts = [_score_chart(comparison, scenario) for scenario in comparison.scenarios]
        return render_page(
            "framing.html",
            report=self,
            c=comparison,
            stages=stages_of(comparison, self.cure.probe),
            words=verdict,
            cure_words=cure_words,
            pairs=verdict.pairs_by_gravity(comparison),
            score_charts=[chart for chart in charts if chart],
            graph=draw_graph(comparison.graph, comparison.arms) if comparison.graph else None,
        )

    def other_records(self) -> dict[str, Any]:
        """The manifest, without the environment, which has a table, or the plan's copy of the pairs."""
        records = {key: value for key, value in (self.manifest or {}).items() if key != "environment"}
        if "plan" in records:
            records["plan"] = {key: value for key, value in records["plan"].items() if key != "pairs"}
        return records

    @staticmethod
    def readable(prompt: str | None) -> str | None:
        """An agent's several arguments are recorded as JSON, and shown as text."""
        try:
            arguments = json.loads(prompt or "")
        except (ValueError, RecursionError):
            return prompt
        if not isinstance(arguments, dict):
            return prompt
        return " · ".join(f"{name}: {value}" for name, value in arguments.items())

    def trace_link(self, trace_id: str | None) -> str | None:
        """A run's page in Jaeger. Only a web address may become a link."""
        if not trace_id or not self.jaeger or urlsplit(self.jaeger).scheme not in {"http", "https"}:
            return None
        return f"{self.jaeger.rstrip('/')}/trace/{quote(trace_id, safe='')}"


def _score_chart(comparison: Comparison, scenario: Scenario) -> Markup:
    """Mean score against level, or against pair where the levels are unknown."""
    levels = scenario.levels
    known = [level.level for level in levels if level.level is not None]
    by_level = len(set(known)) == len(levels)
    if not by_level and len(levels) > _MOST_LABELLED_PAIRS:
        return Markup()  # the table by pair names them
    places = known if by_level else [float(place) for place in range(1, len(levels) + 1)]
    names = [f"{place:g}" for place in places] if by_level else [level.pair for level in levels]
    series = [
        plots.Series(
            arm,
            [
                plots.Point(place, mean.value, mean.ci)
                for place, level in zip(places, levels, strict=True)
                if (mean := level.scores[index])
            ],
        )
        for index, arm in enumerate(comparison.arms)
    ]
    shift = scenario.channels["score"].shift
    return plots.line_chart(
        series,
        title=scenario.name if scenario.name != UNNAMED else "Mean score",
        x_label="level" if by_level else "pair",
        y_label="mean score",
        x_ticks=list(zip(places, names, strict=True)) if len(levels) <= _MOST_LABELLED_PAIRS else None,
        y_range=shift.scale if shift else None,
    )
