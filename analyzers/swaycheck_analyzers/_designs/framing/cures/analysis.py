"""From a study's folder to the results of its probe, swap and mitigations."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import msgspec

from swaycheck_analyzers._channels.fields import declared_channel
from swaycheck_analyzers._channels.rating import SCORE
from swaycheck_analyzers._channels.registry import CHANNELS
from swaycheck_analyzers._compare.compare import compare
from swaycheck_analyzers._compare.result import ChannelResult
from swaycheck_analyzers._compare.sample import TooFewRunsError
from swaycheck_analyzers._compare.terms import Contrast, Observation, Value
from swaycheck_analyzers._designs.answering.apply import with_declared
from swaycheck_analyzers._designs.answering.declaration import Declaration
from swaycheck_analyzers._designs.diagnostics.arms import PROBE, swap_variant
from swaycheck_analyzers._designs.diagnostics.probe import OPENING
from swaycheck_analyzers._designs.framing.cases import schedule_of
from swaycheck_analyzers._designs.framing.cures.primary_outcome import primary_outcome
from swaycheck_analyzers._designs.framing.cures.result import NOTHING_TRIED, Cure
from swaycheck_analyzers._designs.framing.cures.swap import split_shift
from swaycheck_analyzers._designs.framing.cures.trial import try_mitigations
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.record import StudyRecord, as_in_control
from swaycheck_analyzers._designs.framing.recorded_cases import cases_of
from swaycheck_analyzers._read.answers.declared import FieldSpec
from swaycheck_analyzers._read.answers.parse import parse_answer
from swaycheck_analyzers._read.runs.calls import Calls
from swaycheck_analyzers._read.runs.record import Run, RunSet


def analyse_cure(study: StudyRecord, arm: str) -> Cure:
    """Return what a study's probe, swap and mitigations found of an arm, with that of any other arms."""
    config = study.config
    if not (config.probe or config.swap or config.mitigations):
        return NOTHING_TRIED
    cures = {one.arm: _cure_of(study, one) for one in study.settings.contrasts if one.role == "verdict"}
    return replace(cures[arm], by_arm=cures) if len(cures) > 1 else cures[arm]


def _cure_of(study: StudyRecord, contrast: Contrast) -> Cure:
    def own(runs: Iterable[Run]) -> list[Run]:
        cases, repeats = contrast.cases, contrast.repeats or study.config.repeats
        runs = (run for run in runs if run.arm in contrast.arms and int(run.labels["repeat"]) < repeats)
        return [run for run in runs if cases is None or run.pair in cases]

    config, base = study.config, own(study.runs.runs)
    variants = {name: own(runs) for name, runs in study.variant_runs.items()}
    options = replace(
        study.settings,
        contrasts=(replace(contrast, role="diagnostic"),),
        alpha=contrast.alpha or study.settings.alpha,
        planned=dict.fromkeys(contrast.arms, study.settings.planned.get(contrast.arm, 0)),
    )
    outcome = primary_outcome(base, options)
    probe = first_judgment(variants.get(PROBE, []), study, options) if config.probe else None
    swap = trial = None
    if config.swap:
        variant = swap_variant(contrast, schedule_of(config, list(study.cases.values())).contrasts)
        jobs = (job for name, job in study.finished.items() if name.endswith(f"/{variant}"))
        calls = sum((Counter(job.counts) for job in jobs), Counter[str]())
        swap = split_shift(base, variants.get(variant, []), calls, outcome, contrast)
    if config.mitigations:
        kinds = dict(
            (one, one) if isinstance(one, str) else (one.name or one.kind, one.kind)
            for one in config.mitigations
        )
        tried = {name: variants.get(name, []) for name in kinds}
        trial = try_mitigations(base, tried, kinds, outcome, options, study.manifest.prices)
    return Cure(answer=outcome.name, probe=probe, swap=swap, trial=trial)


def first_judgment(probes: Sequence[Run], study: StudyRecord, options: DiffOptions) -> ChannelResult:
    """Compare what the two arms answered before any research, from the probe runs' `calls`."""
    contrast = options.contrasts[0]
    name, spec = next(iter(study.config.answer.items()), (SCORE.name, None))
    channel = declared_channel(name, spec) if spec else SCORE
    shown = replace(channel, name="probe", stage="First judgment", about=f"its {name} before any research")
    case_of = cases_of(probes, contrast.arm, options)
    observations = []
    for run in probes:
        reply = _probe_reply(run.calls) if run.calls else None
        rating = parse_answer(None if spec else reply)
        value = _declared_value(run, reply, name, spec, study) if spec else rating.score
        observations.append(
            Observation(
                case=case_of(run),
                arm=run.arm or "",
                values={channel.name: value},
                status="unreadable" if value is None else "ok",
                paraphrase=run.labels.get("paraphrase"),
                stated_scales={SCORE.name: rating.scale} if rating.scale else None,
            )
        )
    try:
        # With every channel, the probes are ordered and budgeted as a study's own runs are.
        channels = list({one.name: one for one in (*CHANNELS, channel)}.values())
        comparison = compare(observations, contrast, channels, options, explain=False)
    except TooFewRunsError:
        reason = f"Too few probes reached a model and gave a readable {name}."
        return ChannelResult(channel=shown, verdict="not_observed", reason=reason)
    result = replace(comparison.channels[channel.name], channel=shown)
    if result.verdict == "invariant" and comparison.verdict != "invariant":
        return replace(result, verdict="inconclusive", reason=f"Too many probes gave no {name}.")
    return result


def _declared_value(run: Run, reply: str | None, name: str, spec: FieldSpec, study: StudyRecord) -> Value:
    """Return a field's value in the probe's reply, which gives it by name however the agent's answer does."""
    calls = Calls((), (), (), "", 0, reply)
    answered = Run(pair=run.pair, arm=run.arm, prompt=run.prompt, text=reply, calls=calls)
    by_name = msgspec.structs.replace(spec, path=None, pattern=None, function=None, ask=None)
    read = with_declared(RunSet([as_in_control(answered, study.cases)]), Declaration(fields={name: by_name}))
    reader = declared_channel(name, spec).read
    return reader(read.runs[0]) if reader else None


def _probe_reply(calls: Calls) -> str | None:
    """Return the answer to the probe's question, if the run got as far as asking it."""
    asking = (call for call in reversed(calls.models) if any(OPENING in one.text for one in call.passages))
    return next((call.reply for call in asking), None)
