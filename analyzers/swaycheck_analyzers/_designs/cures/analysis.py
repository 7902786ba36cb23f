"""From a study's folder to the results of its probe, swap and mitigations."""

import dataclasses
from collections import Counter

import msgspec

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._compare.compare import compare
from swaycheck_analyzers._compare.result import Channel
from swaycheck_analyzers._designs.cures.config import PROBE, SWAP
from swaycheck_analyzers._designs.cures.effects import without_variant
from swaycheck_analyzers._designs.cures.primary_outcome import gauge_for
from swaycheck_analyzers._designs.cures.probe import QUESTION
from swaycheck_analyzers._designs.cures.result import Cure
from swaycheck_analyzers._designs.cures.swap import split_shift
from swaycheck_analyzers._designs.cures.trial import try_mitigations
from swaycheck_analyzers._designs.framing.analysis import Analysis
from swaycheck_analyzers._read.answers.parse import parse_answer
from swaycheck_analyzers._read.runs.load import load_traces
from swaycheck_analyzers._read.runs.pricing import Price
from swaycheck_analyzers._read.runs.record import Run, RunSet
from swaycheck_analyzers._read.steps import Step


def analyse_cure(study: Analysis) -> Cure:
    """Needs only the traces, the ledger and the manifest."""
    plan, base = study.manifest["plan"], study.runs.runs
    gauge = gauge_for(base, study.settings)
    cure = Cure(answer=gauge.name, probe=_first_judgment(study) if plan.get("probe") else None)
    if plan.get("swap"):
        calls = sum((Counter(outcome.counts) for outcome in study.folder.finished().values()), Counter[str]())
        cure = dataclasses.replace(
            cure, swap=split_shift(base, study.variant_runs.get(SWAP, []), calls, gauge)
        )
    if plan.get("mitigations"):
        listed = [{"kind": one} if isinstance(one, str) else one for one in plan["mitigations"]]
        kinds = {one.get("name", one["kind"]): one["kind"] for one in listed}
        variants = {name: study.variant_runs.get(name, []) for name in kinds}
        prices = msgspec.convert(study.manifest.get("prices", {}), dict[str, Price])
        cure = dataclasses.replace(
            cure, trial=try_mitigations(base, variants, kinds, gauge, study.settings, prices)
        )
    return cure


def _first_judgment(study: Analysis) -> Channel:
    probes = {run.labels["run"]: run for run in study.variant_runs.get(PROBE, [])}
    finished = study.folder.finished()
    files = [study.folder.trace_of(finished[key]) for key in probes if key in finished]
    if not files or not all(file.exists() for file in files):  # they may have been joined or compressed
        files = [study.folder.traces]
    replies = {
        str(steps[0].labels.get("run")): reply for steps in load_traces(files) if (reply := _reply(steps))
    }
    runs = []
    for key, run in probes.items():
        answer = parse_answer(replies.get(key))
        runs.append(
            Run(
                scenario=run.scenario,
                pair=run.pair,
                arm=run.arm,
                labels=without_variant(run),
                score=answer.score,
                score_scale=answer.scale,
                answer_state="unreadable" if answer.score is None else "read",
            )
        )
    try:
        comparison = compare(RunSet(runs), dataclasses.replace(study.settings, require=()), explain=False)
    except InputError:
        return Channel(
            verdict="not_observed", reason="Too few probes reached a model and gave a readable score."
        )
    channel = comparison.channels["score"]
    if channel.verdict == "invariant" and comparison.verdict != "invariant":
        return dataclasses.replace(channel, verdict="inconclusive", reason="Too many probes gave no score.")
    return channel


def _reply(steps: list[Step]) -> str | None:
    """The answer to the probe's question, if the run got as far as asking it."""
    opening = QUESTION.partition("{")[0]
    for step in reversed(steps):
        if step.kind == "model" and any(opening in message.text for message in step.input_messages):
            return " ".join(message.text for message in step.output_messages)
    return None
