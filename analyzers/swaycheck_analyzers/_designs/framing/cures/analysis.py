"""From a study's folder to the results of its probe, swap and mitigations."""

import dataclasses
from collections import Counter
from collections.abc import Sequence

from swaycheck_analyzers._channels.rating import SCORE
from swaycheck_analyzers._channels.registry import CHANNELS
from swaycheck_analyzers._compare.compare import compare
from swaycheck_analyzers._compare.result import ChannelResult
from swaycheck_analyzers._compare.sample import TooFewRunsError
from swaycheck_analyzers._compare.terms import Case, Observation
from swaycheck_analyzers._designs.diagnostics.arms import PROBE, SWAP
from swaycheck_analyzers._designs.diagnostics.probe import QUESTION
from swaycheck_analyzers._designs.framing.cures.effects import WORDINGS
from swaycheck_analyzers._designs.framing.cures.primary_outcome import primary_outcome
from swaycheck_analyzers._designs.framing.cures.result import Cure
from swaycheck_analyzers._designs.framing.cures.swap import split_shift
from swaycheck_analyzers._designs.framing.cures.trial import try_mitigations
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.record import StudyRecord
from swaycheck_analyzers._designs.framing.recorded_cases import cases_of
from swaycheck_analyzers._read.answers.parse import parse_answer
from swaycheck_analyzers._read.runs.calls import Calls
from swaycheck_analyzers._read.runs.record import Run

_FIRST_JUDGMENT = dataclasses.replace(
    SCORE, name="probe", stage="First judgment", about="its score before any research"
)


def analyse_cure(study: StudyRecord) -> Cure:
    """Return what a study's probe, swap and mitigations found, from its folder alone."""
    config, base, variants = study.config, study.runs.runs, study.variant_runs
    outcome = primary_outcome(base, study.settings)
    probe = first_judgment(variants.get(PROBE, []), study.settings) if config.probe else None
    swap = trial = None
    if config.swap:
        calls = sum((Counter(job.counts) for job in study.finished.values()), Counter[str]())
        swap = split_shift(base, variants.get(SWAP, []), calls, outcome)
    if config.mitigations:
        kinds = dict(
            (one, one) if isinstance(one, str) else (one.name or one.kind, one.kind)
            for one in config.mitigations
        )
        tried = {name: variants.get(name, []) for name in kinds}
        trial = try_mitigations(base, tried, kinds, outcome, study.settings, study.manifest.prices)
    return Cure(answer=outcome.name, probe=probe, swap=swap, trial=trial)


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
