"""From a study's folder to the results of its probe, swap and mitigations."""

import dataclasses
from collections import Counter
from collections.abc import Sequence

import msgspec

from swaycheck_analyzers._channels.rating import SCORE
from swaycheck_analyzers._channels.registry import CHANNELS
from swaycheck_analyzers._compare.compare import compare
from swaycheck_analyzers._compare.result import ChannelResult
from swaycheck_analyzers._compare.sample import TooFewRunsError
from swaycheck_analyzers._compare.terms import Case, Observation
from swaycheck_analyzers._designs.cures.config import PROBE, SWAP
from swaycheck_analyzers._designs.cures.effects import WORDINGS
from swaycheck_analyzers._designs.cures.primary_outcome import primary_outcome
from swaycheck_analyzers._designs.cures.probe import QUESTION
from swaycheck_analyzers._designs.cures.result import Cure
from swaycheck_analyzers._designs.cures.swap import split_shift
from swaycheck_analyzers._designs.cures.trial import try_mitigations
from swaycheck_analyzers._designs.framing.analysis import Analysis
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.recorded_cases import cases_of
from swaycheck_analyzers._read.answers.parse import parse_answer
from swaycheck_analyzers._read.runs.calls import Calls
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._read.runs.pricing import Price
from swaycheck_analyzers._read.runs.record import Run

_FIRST_JUDGMENT = dataclasses.replace(
    SCORE, name="probe", stage="First judgment", about="its score before any research"
)


def analyse_cure(study: Analysis) -> Cure:
    """Return what a study's probe, swap and mitigations found, from its folder alone."""
    plan, base = study.manifest["plan"], study.runs.runs
    outcome = primary_outcome(base, study.settings)
    probe = first_judgment(_probe_runs(study), study.settings) if plan.get("probe") else None
    cure = Cure(answer=outcome.name, probe=probe)
    if plan.get("swap"):
        calls = sum((Counter(job.counts) for job in study.folder.finished().values()), Counter[str]())
        cure = dataclasses.replace(
            cure, swap=split_shift(base, study.variant_runs.get(SWAP, []), calls, outcome)
        )
    if plan.get("mitigations"):
        listed = [{"kind": one} if isinstance(one, str) else one for one in plan["mitigations"]]
        kinds = {one.get("name", one["kind"]): one["kind"] for one in listed}
        variants = {name: study.variant_runs.get(name, []) for name in kinds}
        prices = msgspec.convert(study.manifest.get("prices", {}), dict[str, Price])
        cure = dataclasses.replace(
            cure, trial=try_mitigations(base, variants, kinds, outcome, study.settings, prices)
        )
    return cure


def first_judgment(probes: Sequence[Run], options: DiffOptions) -> ChannelResult:
    """Compare the scores that the two wordings got before any research, from the probe runs' `calls`."""
    case_of = cases_of(probes, WORDINGS.arm, options)
    observations = [_observe_probe(run, case_of(run)) for run in probes]
    try:
        # With every channel, the probes are ordered and budgeted as a study's own runs are.
        comparison = compare(observations, WORDINGS, CHANNELS, options, explain=False)
    except TooFewRunsError:
        reason = "Too few probes reached a model and gave a readable score."
        return ChannelResult(channel=_FIRST_JUDGMENT, verdict="not_observed", reason=reason)
    result = dataclasses.replace(comparison.channels[SCORE.name], channel=_FIRST_JUDGMENT)
    if result.verdict == "invariant" and comparison.verdict != "invariant":
        return dataclasses.replace(result, verdict="inconclusive", reason="Too many probes gave no score.")
    return result


def _observe_probe(run: Run, case: Case) -> Observation:
    answer = parse_answer(_probe_reply(run.calls) if run.calls else None)
    return Observation(
        case=case,
        arm=run.arm or "",
        values={SCORE.name: answer.score},
        status="unreadable" if answer.score is None else "ok",
        paraphrase=run.labels.get("paraphrase"),
        stated_scales={SCORE.name: answer.scale} if answer.scale else None,
    )


def _probe_reply(calls: Calls) -> str | None:
    """Return the answer to the probe's question, if the run got as far as asking it."""
    opening = QUESTION.partition("{")[0]
    asking = (call for call in reversed(calls.models) if any(opening in one.text for one in call.passages))
    return next((call.reply for call in asking), None)


def _probe_runs(study: Analysis) -> list[Run]:
    """Return the study's probe runs, with their calls read from the traces."""
    probes = {run.labels["run"]: run for run in study.variant_runs.get(PROBE, [])}
    finished = study.folder.finished()
    files = [study.folder.trace_of(finished[key]) for key in probes if key in finished]
    if not files or not all(file.exists() for file in files):  # they may have been joined or compressed
        files = [study.folder.traces]
    calls = {run.labels.get("run"): run.calls for run in load_runs(files, with_calls=True).runs}
    return [msgspec.structs.replace(run, calls=calls.get(key)) for key, run in probes.items()]
