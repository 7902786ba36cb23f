"""What a comparison's reports are made from, and its JSON and HTML forms."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

import msgspec
from markupsafe import Markup

from swaycheck._contract.secrets import redact_data
from swaycheck_analyzers._base.identity import UNKNOWN, Identity
from swaycheck_analyzers._compare.result import ChannelResult, Comparison, GroupResult, Paraphrases, rounded
from swaycheck_analyzers._compare.terms import UNNAMED
from swaycheck_analyzers._designs.framing.cures.result import NOTHING_TRIED, Cure
from swaycheck_analyzers._read.files.sources import without_password
from swaycheck_analyzers._report import plots
from swaycheck_analyzers._report.comparison import contrasts, cure_words, fixes, verdict
from swaycheck_analyzers._report.comparison.graph_drawing import draw_graph
from swaycheck_analyzers._report.comparison.run_list import run_list
from swaycheck_analyzers._report.files import InputFile
from swaycheck_analyzers._report.page import render_page
from swaycheck_analyzers._report.whole_runs import RunArchive

if TYPE_CHECKING:
    from swaycheck_analyzers._designs.framing.cures.illustration import Illustration
    from swaycheck_analyzers._designs.framing.manifest import FramingManifest
    from swaycheck_analyzers._designs.framing.study import AskedPair
    from swaycheck_analyzers._designs.framing.whereabouts import Whereabouts

_MOST_LABELLED_CASES = 5
_GRAVEST_FIRST = ("diverges", "inconclusive", "invariant", "not_observed")


@dataclass(frozen=True, slots=True)
class StageResult:
    """A stage of the agent's work, with the gravest verdict and the widest gap of its channels."""

    name: str
    channels: Mapping[str, ChannelResult]
    verdict: str
    gap: float | None
    is_first: bool  # to diverge


@dataclass(frozen=True, slots=True, kw_only=True)
class ComparisonReport:
    """A comparison, and where it came from."""

    comparison: Comparison
    cure: Cure = NOTHING_TRIED
    identity: Identity = UNKNOWN
    illustrations: Mapping[str, "Illustration"] = field(default_factory=dict)  # by mitigation
    whereabouts: "Whereabouts | None" = None  # of the study's files
    command: str | None = None  # recomputes it
    manifest: "FramingManifest | None" = None  # of the study that made the runs
    asked: Sequence["AskedPair"] = ()
    files: Sequence[InputFile] = ()
    jaeger: str | None = None  # the address of its UI
    simulated: bool = False
    archive: RunArchive = field(default_factory=RunArchive)

    def interventions(self) -> list[str]:
        """Return a sentence on each of the probe, the swap and the mitigations that the study had."""
        comparisons = {one.contrast.arm: one.comparison for one in self.comparison.contrasts}
        parts = [(f"For “{arm}”: ", cure, comparisons[arm]) for arm, cure in self.cure.by_arm.items()]
        return [
            opening + sentence
            for opening, cure, found in parts or [("", self.cure, self.comparison)]
            for sentence in (
                cure_words.first_judgment(cure),
                cure_words.cause(cure, found),
                cure_words.remedy(cure),
            )
            if sentence
        ]

    def production_code(self) -> str | None:
        """Return the program that applies the confirmed mitigation, if there is one."""
        best = self.cure.trial and self.cure.trial.confirmed
        if not (best and self.manifest and self.whereabouts):
            return None
        recipe = self.illustrations[best.name].recipe
        return fixes.production_code(str(self.manifest.plan["agent"]), recipe, self.whereabouts)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON report."""
        paraphrases = self.comparison.paraphrases
        report = {
            **self.comparison.to_dict(),
            "paraphrases": paraphrases and _paraphrases(paraphrases),
            **self.cure.to_dict(),
            "identity": msgspec.json.decode(msgspec.json.encode(self.identity)),
            "simulated": self.simulated,
        }
        return dict(redact_data(report))

    def to_html(self) -> str:
        """Return the report as one offline page."""
        comparison = self.comparison
        charts = [_chart_of_means(comparison, group) for group in comparison.groups]
        return render_page(
            "comparison.html",
            report=self,
            c=comparison,
            nouns=comparison.settings.nouns,
            stages=_stages(filter(None, [self.cure.probe, *comparison.channels.values()])),
            words=verdict,
            cure_words=cure_words,
            fixes=fixes,
            contrasts=contrasts,
            cases=verdict.cases_by_gravity(comparison),
            charts=[chart for chart in charts if chart],
            listed=run_list(comparison, self.archive),
            graph=draw_graph(comparison.steps, comparison.arms) if comparison.steps else None,
        )

    def other_records(self) -> dict[str, Any]:
        """Return the manifest, less its paths and the parts that have tables of their own."""
        records: dict[str, Any] = msgspec.to_builtins(self.manifest)
        del records["environment"], records["stances"], records["cases"]
        del records["study_file"], records["code_folder"]
        records["plan"].pop("pairs", None)
        return {key: value for key, value in records.items() if value}

    def trace_link(self, trace_id: str | None) -> str | None:
        """Return the address of a run's page in Jaeger. Only a web address may become a link."""
        if not trace_id or not self.jaeger or urlsplit(self.jaeger).scheme not in {"http", "https"}:
            return None
        return (
            f"{without_password(self.jaeger).partition('?')[0].rstrip('/')}/trace/{quote(trace_id, safe='')}"
        )


def _paraphrases(paraphrases: Paraphrases) -> dict[str, Any]:
    return {
        "per_arm": paraphrases.per_arm,
        "claim": "direction" if paraphrases.permuted_whole else "wordings",
        "rewording_gap": {name: rounded(gap) for name, gap in paraphrases.gaps.items()},
    }


def _stages(results: Iterable[ChannelResult]) -> list[StageResult]:
    """Gather the channels into their stages, in the order of each stage's first channel."""
    by_stage: dict[str, dict[str, ChannelResult]] = {}
    for result in results:
        by_stage.setdefault(result.channel.stage, {})[result.channel.name] = result
    stages: list[StageResult] = []
    for name, channels in by_stage.items():
        gravest = min((one.verdict for one in channels.values()), key=_GRAVEST_FIRST.index)
        gap = max((one.gap for one in channels.values() if one.gap is not None), default=None)
        is_first = gravest == "diverges" and not any(stage.is_first for stage in stages)
        stages.append(StageResult(name, channels, gravest, gap, is_first))
    return stages


def _chart_of_means(comparison: Comparison, group: GroupResult) -> Markup:
    """Draw the leading number's means against level, or against case where the levels are unknown."""
    cases, leading = group.cases, comparison.leading
    known = [case.level for case in cases if case.level is not None]
    by_level = len(set(known)) == len(cases)
    if leading is None or (not by_level and len(cases) > _MOST_LABELLED_CASES):
        return Markup()  # the table by case names them
    places = known if by_level else [float(place) for place in range(1, len(cases) + 1)]
    names = [f"{place:g}" for place in places] if by_level else [case.name for case in cases]
    series = [
        plots.Series(
            arm,
            [
                plots.Point(place, mean.value, mean.ci)
                for place, case in zip(places, cases, strict=True)
                if (mean := case.means[index])
            ],
        )
        for index, arm in enumerate(comparison.arms)
    ]
    name = leading.channel.name
    shift = group.channels[name].shift
    return plots.line_chart(
        series,
        title=group.name if group.name != UNNAMED else f"Mean {name}",
        x_label="level" if by_level else comparison.settings.nouns.case,
        y_label=f"mean {name}",
        x_ticks=list(zip(places, names, strict=True)) if len(cases) <= _MOST_LABELLED_CASES else None,
        y_range=shift.scale if shift else None,
    )
