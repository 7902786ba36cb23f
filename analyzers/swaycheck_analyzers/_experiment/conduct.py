"""Runs a debate study into its folder, and scores it."""

import os
import secrets
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from swaycheck_analyzers._debate.result import Remark
from swaycheck_analyzers._experiment import history as register
from swaycheck_analyzers._experiment.arms import Transcript, hold_rounds
from swaycheck_analyzers._experiment.asking.jobs import Asker, check_signatures, targets_of
from swaycheck_analyzers._experiment.asking.observed import Observed
from swaycheck_analyzers._experiment.asking.turns import Turn
from swaycheck_analyzers._experiment.caveats import (
    EXPOSURE_DIFFERS,
    MANY_INVALID,
    caveats,
    training_caveats,
)
from swaycheck_analyzers._experiment.inputs.events import Event
from swaycheck_analyzers._experiment.journals import write_journals
from swaycheck_analyzers._experiment.leaks import COMPROMISING, LeakCheck
from swaycheck_analyzers._experiment.result import Experiment
from swaycheck_analyzers._experiment.scoring.bill import LIST_CURRENCY, Biller
from swaycheck_analyzers._experiment.scoring.facts import FactChecker, mark_idle_rounds
from swaycheck_analyzers._experiment.scoring.forecasts import MEASURES
from swaycheck_analyzers._experiment.scoring.period import is_settled, score_period
from swaycheck_analyzers._experiment.study import Study
from swaycheck_analyzers._problems import InputError, Notice
from swaycheck_analyzers._runner.attempt import Inspection
from swaycheck_analyzers._runner.budget import spend
from swaycheck_analyzers._runner.engine import Engine, open_engine
from swaycheck_analyzers._runner.folder import StudyFolder
from swaycheck_analyzers._runner.world import World

Periods = Mapping[str, Sequence[Event]]
_QUALIFIERS = {
    register.PLAN_CHANGED: "Exploratory, as the plan changed after scoring.",
    MANY_INVALID: "Many answers were invalid, which may be what sets the arms apart.",
    EXPOSURE_DIFFERS: "The arms were not equally invested, which may be what sets them apart.",
}


def open_periods(study: Study, out: Path | None, *, held_out: bool) -> Periods:
    """The periods to run. A folder whose held-out period was opened keeps it open."""
    if held_out and study.keys.held_out_from is None:
        raise InputError(f"{study.file}: --held-out needs a period to open. Add held_out_from = 2025-01-01.")
    manifest = (StudyFolder(out).manifest() if out else None) or {}
    periods = study.periods(held_out=held_out or bool(manifest.get("held_out_opened")))
    if not periods:
        raise InputError(
            f"{study.file}: no event is settled before `held_out_from`. Move it, or add --held-out."
        )
    if not all(periods.values()):
        raise InputError(f"{study.file}: no event is on or after `held_out_from`. Add some, or move it.")
    return periods


def conduct(
    study: Study, out: Path, *, held_out: bool = False, cluster: str | None = None, progress: bool = False
) -> Experiment:
    """Ask whatever `out` lacks, and score what has outcomes. Raises StoppedError if cut short."""
    keys, periods = study.keys, open_periods(study, out, held_out=held_out)
    events = [event for period in periods.values() for event in period]
    world = World(keys, study.file, out)
    inspections: list[Inspection] = []

    def check(inspection: Inspection) -> None:
        check_signatures(study, inspection.signatures)
        inspections.append(inspection)

    with open_engine(
        out,
        keys.setup(study.file, *targets_of(keys)),
        keys.limits(),
        plan=keys.plan(),
        manifest={"kind": "debate", "name": study.name, "simulated": keys.simulated},
        cluster=cluster,
        check=check,
    ) as engine:
        _declare(engine, study, events, held_out="held_out" in periods)
        asker = Asker(study, engine, world, inspections[0].signatures, progress=progress)
        with world.watched(engine):
            transcripts = hold_rounds(study, events, asker)
        write_journals(study, transcripts, out / "journals")
        return _score(engine, study, periods, transcripts, asker.observed)


def _declare(engine: Engine, study: Study, events: Sequence[Event], *, held_out: bool) -> None:
    """Hash the plan and the events into the manifest, before any answer. New events may join later."""
    manifest = engine.folder.manifest() or {}
    answered = {msgspec.json.decode(job)[0] for job in engine.finished}
    asked = {name: known for name, known in manifest.get("events", {}).items() if name in answered}
    for event in events:
        now = register.asked_digest(study, event)
        if asked.setdefault(event.name, now) != now:
            raise InputError(
                f"{engine.folder.path} holds answers on {event.name}, whose question, time, choices, assets "
                "or documents have changed since. Undo the change, or give a new --out folder."
            )
    scoring = study.keys.scoring_plan()
    engine.note(
        study_id=manifest.get("study_id") or secrets.token_hex(8),
        events=asked,
        scoring=scoring,
        declared_hash=register.digest([manifest["plan"], scoring]),
        held_out_opened=held_out,
    )


def _score(
    engine: Engine,
    study: Study,
    periods: Periods,
    transcripts: Sequence[Transcript],
    observed: Mapping[str, Observed],
) -> Experiment:
    keys, manifest = study.keys, engine.folder.manifest() or {}
    leaks, turns = (
        LeakCheck(study, transcripts, observed),
        [turn for one in transcripts for turn in one.turns()],
    )
    if keys.stopping:
        mark_idle_rounds(study, transcripts)
    biller = Biller(keys, turns)
    # Entered first, so that no result is ever seen without a record of it.
    notices = [*leaks.notices(), *_enter_scoring(engine, study, periods, manifest, _bills(biller, turns))]
    compromised = any(one.code in COMPROMISING for one in notices)
    checker, scored = FactChecker(study), []
    for name, events in periods.items():
        names = {event.name for event in events}
        held = [transcript for transcript in transcripts if transcript.event.name in names]
        scored.append(
            score_period(study, name, held, biller, facts_of=checker.facts_of, compromised=compromised)
        )
    main = scored[-1]
    notices += training_caveats(study, periods[main.period], _answered_at(turns, observed))
    notices += [*caveats(study, main, manifest), *biller.notices(), *study.notices]
    qualifiers = [_QUALIFIERS[one.code] for one in notices if one.code in _QUALIFIERS]
    if main.period == "development":
        qualifiers.append("This is the development period only.")
    own_currency = (
        keys.portfolio.currency.upper() if keys.portfolio else None if keys.prices else LIST_CURRENCY
    )
    spent = spend(engine.folder.attempts(), keys.prices)
    return Experiment(
        **asdict(replace(main, summary=" ".join([main.summary, *qualifiers]))),
        name=study.name,
        simulated=keys.simulated,
        measure=MEASURES[keys.answers],
        currency=own_currency,
        repeats=keys.repeats,
        plan_hash=manifest["declared_hash"],
        plan_changed=any(one.code == register.PLAN_CHANGED for one in notices),
        warnings=tuple(Remark(code=one.code, message=one.message) for one in notices),
        checks=leaks.checks,
        spend=spent | ({"cost": None} if biller.bill(turns).models is None else {}),
        development=scored[0] if len(scored) > 1 else None,
    )


def _answered_at(turns: Sequence[Turn], observed: Mapping[str, Observed]) -> dict[str, float]:
    """The Unix time of each event's last turn."""
    last: dict[str, float] = {}
    for turn in turns:
        if seen := observed.get(turn.request.id):
            last[turn.request.event.name] = max(last.get(turn.request.event.name, 0), seen.end_ns / 1e9)
    return last


def _bills(biller: Biller, turns: Sequence[Turn]) -> dict[str, float | None]:
    """The cost of each event's turns, but for those that timed out, whose estimate moves as events join."""
    by_event: dict[str, list[Turn]] = defaultdict(list)
    for turn in turns:
        if not turn.reply.timed_out:
            by_event[turn.request.event.name].append(turn)
    return {name: biller.cost(own) for name, own in by_event.items()}


def _enter_scoring(
    engine: Engine,
    study: Study,
    periods: Periods,
    manifest: Mapping[str, Any],
    bills: Mapping[str, float | None],
) -> list[Notice]:
    scoring = manifest["scoring"]
    plan = manifest["plan"] | scoring
    new = [
        register.scoring_of(
            study,
            [one for one in events if is_settled(study, one)],
            study_id=manifest["study_id"],
            period=name,
            plan=plan,
            bills=bills,
        )
        for name, events in periods.items()
    ]
    history = register.merged(msgspec.convert(manifest.get("scorings", []), list[register.Scoring]), new)
    engine.note(scorings=msgspec.to_builtins(history))
    shared = study.file.with_name(register.REGISTER_FILE)
    # Dated events are entered even with no held-out period, since one may be declared after a look at all.
    if (
        study.keys.held_out_from
        or shared.exists()
        or (study.events[0].time and os.access(shared.parent, os.W_OK))
    ):
        entered = register.enter(shared, new)
        if study.keys.held_out_from or any(one.period != "all" for one in entered):
            history = register.merged(entered, history)
    return list(register.second_looks(new[-1], history))
