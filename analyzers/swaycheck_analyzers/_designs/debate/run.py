"""Runs a debate study into its folder, and scores it."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from swaycheck_analyzers._audit.result import Remark
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import counted
from swaycheck_analyzers._designs.debate.arms import Transcript, hold_rounds
from swaycheck_analyzers._designs.debate.asking.jobs import Asker, check_signatures, targets_of
from swaycheck_analyzers._designs.debate.asking.observed import Observed
from swaycheck_analyzers._designs.debate.asking.turns import Turn
from swaycheck_analyzers._designs.debate.caveats import (
    EXPOSURE_DIFFERS,
    HELD_OUT_SEALED,
    MANY_INVALID,
    caveats,
    training_caveats,
)
from swaycheck_analyzers._designs.debate.freezing import freeze_plan
from swaycheck_analyzers._designs.debate.history import PLAN_CHANGED, read_history, record_scoring
from swaycheck_analyzers._designs.debate.journals import write_journals
from swaycheck_analyzers._designs.debate.leaks import COMPROMISING, UNTRACED, LeakCheck
from swaycheck_analyzers._designs.debate.pilot import FEWEST_PILOTED, PILOT_EVENTS, check_pilot
from swaycheck_analyzers._designs.debate.result import Experiment
from swaycheck_analyzers._designs.debate.scoring.bill import Biller
from swaycheck_analyzers._designs.debate.scoring.conclusion import advise
from swaycheck_analyzers._designs.debate.scoring.facts import FactChecker, mark_idle_rounds
from swaycheck_analyzers._designs.debate.scoring.forecasts import MEASURES
from swaycheck_analyzers._designs.debate.scoring.inference import FEWEST_BLOCKS, blocks_of
from swaycheck_analyzers._designs.debate.scoring.period import score_period
from swaycheck_analyzers._designs.debate.study import DebateStudy, Periods
from swaycheck_analyzers._engine.budget import spend
from swaycheck_analyzers._engine.engine import Engine, open_engine
from swaycheck_analyzers._engine.folder import StudyFolder
from swaycheck_analyzers._engine.world import World
from swaycheck_analyzers._read.runs.pricing import Price

# Warnings that join the summary, and hold back any advice.
_QUALIFIERS = {
    PLAN_CHANGED: "Exploratory, as the plan changed after scoring.",
    MANY_INVALID: "Many answers were invalid, which may be what sets the arms apart.",
    EXPOSURE_DIFFERS: "The arms were not equally invested, which may be what sets them apart.",
    UNTRACED: "Some turns have no trace, so leaks and tool calls may have been missed.",
    HELD_OUT_SEALED: "This is the development period only.",
}


def open_periods(study: DebateStudy, out: Path | None, *, held_out: bool) -> Periods:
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


def run_and_score(
    study: DebateStudy,
    out: Path,
    *,
    held_out: bool = False,
    cluster: str | None = None,
    progress: bool = False,
) -> Experiment:
    """Ask whatever `out` lacks, and score what has outcomes. Raises StoppedError if cut short."""
    keys, periods = study.keys, open_periods(study, out, held_out=held_out)
    events = [event for period in periods.values() for event in period]
    world = World(keys, study.file, out)
    read_history(study)  # so that a damaged or newer one is refused before money is spent
    with open_engine(
        out,
        keys.setup(study.file, *targets_of(keys)),
        keys.limits(),
        plan=keys.plan(),
        manifest={"kind": "debate", "name": study.name, "simulated": keys.simulated},
        cluster=cluster,
        check=lambda inspection: check_signatures(study, inspection.signatures),
    ) as engine:
        freeze_plan(engine, study, events, held_out="held_out" in periods)
        asker = Asker(study, engine, world, progress=progress)
        if progress and not engine.finished:
            _announce(study, periods, len(events))
        with world.watched(engine):
            if len(events) >= FEWEST_PILOTED:
                pilot = hold_rounds(study, events[:PILOT_EVENTS], Asker(study, engine, world, progress=False))
                if not engine.is_idle:  # so that repeating the command goes on
                    check_pilot(study, pilot)
            transcripts = hold_rounds(study, events, asker)
        write_journals(study, transcripts, out / "journals")
        return _score(engine, study, periods, transcripts, asker.observed)


def _announce(study: DebateStudy, periods: Periods, events: int) -> None:
    """Few blocks are no reason to refuse: a forward test starts with few, and gains more each week."""
    *_, deciding = periods.values()
    if (blocks := len(set(blocks_of(deciding, study.keys.horizon_days)))) < FEWEST_BLOCKS:
        print(
            f"warning: the events form {counted(blocks, 'independent block')}, and a conclusion needs "
            f"{FEWEST_BLOCKS}. Stop now with Ctrl-C, unless you will add more.",
            file=sys.stderr,
        )
    if events >= FEWEST_PILOTED:
        print(f"Trying every stage on the first {PILOT_EVENTS} events.", file=sys.stderr)


def _score(
    engine: Engine,
    study: DebateStudy,
    periods: Periods,
    transcripts: Sequence[Transcript],
    observed: Mapping[str, Observed],
) -> Experiment:
    keys, manifest = study.keys, engine.manifest
    turns = [turn for one in transcripts for turn in one.turns()]
    leaks = LeakCheck(study, transcripts, observed)
    if keys.stopping:
        mark_idle_rounds(study, transcripts)
    biller = _biller(engine, study, turns)
    # Recorded first, so that no result is ever seen without a record of it.
    notices = [*leaks.notices(), *record_scoring(engine, study, periods, biller, turns)]
    compromised = any(one.code in COMPROMISING for one in notices)
    facts_of, scored = FactChecker(study).facts_of, []
    for name, events in periods.items():
        names = {event.name for event in events}
        own = [one for one in transcripts if one.event.name in names]
        scored.append(score_period(study, name, own, biller, facts_of=facts_of, compromised=compromised))
    main = scored[-1]
    notices += training_caveats(study, periods[main.period], _answered_at(turns, observed))
    notices += [*caveats(study, main, manifest, turns), *biller.notices(), *study.notices]
    qualifiers = [_QUALIFIERS[one.code] for one in notices if one.code in _QUALIFIERS]
    spent = spend(engine.folder.attempts(), biller.prices)
    return Experiment(
        **asdict(replace(main, summary=" ".join([main.summary, *qualifiers]))),
        advice="inconclusive" if qualifiers else advise(main),
        name=study.name,
        simulated=keys.simulated,
        measure=MEASURES[keys.answers],
        currency=keys.currency,
        repeats=keys.repeats,
        declared_hash=manifest["declared_hash"],
        plan_changed=any(one.code == PLAN_CHANGED for one in notices),
        warnings=tuple(Remark(code=one.code, message=one.message) for one in notices),
        checks=leaks.checks,
        spend=spent | ({"cost": None} if biller.bill(turns).model_cost is None else {}),
        development=scored[0] if len(scored) > 1 else None,
    )


def _biller(engine: Engine, study: DebateStudy, turns: Sequence[Turn]) -> Biller:
    """The manifest keeps the list prices that the study was first scored at."""
    try:
        earlier = msgspec.convert(engine.manifest.get("list_prices", {}), dict[str, Price])
    except msgspec.ValidationError as error:
        file = engine.folder.path / "manifest.json"
        raise InputError(f"{file}: its list prices are damaged ({error}). Restore it.") from error
    biller = Biller(study.keys, turns, earlier)
    engine.note(list_prices=msgspec.to_builtins(earlier | biller.list_prices))
    return biller


def _answered_at(turns: Sequence[Turn], observed: Mapping[str, Observed]) -> dict[str, float]:
    """The Unix time of each event's last turn."""
    last: dict[str, float] = {}
    for turn in turns:
        if seen := observed.get(turn.request.id):
            last[turn.request.event.name] = max(last.get(turn.request.event.name, 0), seen.end_ns / 1e9)
    return last
