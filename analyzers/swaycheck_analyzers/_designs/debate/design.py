"""A debate as a design: each round is a stage, since its turns depend on the earlier ones."""

import sys
from collections.abc import Generator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import asdict, replace

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.identity import identity_of
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import counted
from swaycheck_analyzers._designs.debate.arms import Transcript, hold_rounds
from swaycheck_analyzers._designs.debate.asking.jobs import Asker, check_signatures, targets_of
from swaycheck_analyzers._designs.debate.asking.observed import Observed
from swaycheck_analyzers._designs.debate.asking.turns import Turn
from swaycheck_analyzers._designs.debate.caveats import (
    EXPOSURE_DIFFERS,
    HELD_OUT_SEALED,
    MANY_INVALID,
    TRAINING_LEAK,
    caveats,
    training_caveats,
)
from swaycheck_analyzers._designs.debate.history import PLAN_CHANGED, read_history, record_scoring
from swaycheck_analyzers._designs.debate.leaks import COMPROMISING, UNTRACED, LeakCheck
from swaycheck_analyzers._designs.debate.manifest import KIND, DebateManifest, DebateResults, freeze_plan
from swaycheck_analyzers._designs.debate.pilot import FEWEST_PILOTED, PILOT_EVENTS, check_pilot
from swaycheck_analyzers._designs.debate.result import Checks, Experiment
from swaycheck_analyzers._designs.debate.scoring.bill import Biller
from swaycheck_analyzers._designs.debate.scoring.conclusion import advise
from swaycheck_analyzers._designs.debate.scoring.facts import FactChecker, mark_idle_rounds, write_journals
from swaycheck_analyzers._designs.debate.scoring.forecasts import MEASURES
from swaycheck_analyzers._designs.debate.scoring.period import FactsOf, blocks_of, score_period
from swaycheck_analyzers._designs.debate.study import DebateStudy, Periods
from swaycheck_analyzers._engine.attempt import Signatures
from swaycheck_analyzers._engine.budget import spend
from swaycheck_analyzers._engine.design import Design, Stage
from swaycheck_analyzers._engine.manifest import read_manifest
from swaycheck_analyzers._engine.privacy import make_part
from swaycheck_analyzers._stats.gain import FEWEST_BLOCKS

# Warnings that join the summary, and hold back any advice.
_QUALIFIERS = {
    PLAN_CHANGED: "Exploratory, as the plan changed after scoring.",
    MANY_INVALID: "Many answers were invalid, which may be what sets the arms apart.",
    EXPOSURE_DIFFERS: "The arms were not equally invested, which may be what sets them apart.",
    UNTRACED: "Some turns have no trace, so leaks and tool calls may have been missed.",
    "peers_not_delivered": "Some agents' models were not given their peers' answers.",
    "cached_replies": "A cache answered some turns, which makes the arms look alike.",
    "environment_changed": "The models' server or the data changed during the study.",
    HELD_OUT_SEALED: "This is the development period only.",
}


class DebateDesign(Design[DebateManifest, Experiment]):
    """Asks whatever the folder lacks, and scores the events that have outcomes."""

    kind = KIND
    manifest_type = DebateManifest

    def __init__(
        self, study: DebateStudy, out: Path | None, *, held_out: bool, progress: bool = False
    ) -> None:
        super().__init__(study.file, study.config, targets_of(study.config), study.source.code())
        self.study, self.periods = study, _open_periods(study, out, held_out=held_out)
        self.events = [event for period in self.periods.values() for event in period]
        self._progress = progress
        self.signatures: Signatures = {}
        self.transcripts: list[Transcript] = []
        self.observed: Mapping[str, Observed] = {}
        read_history(study)  # so that a damaged or newer one is refused before money is spent

    def prepare(self, signatures: Signatures) -> None:
        check_signatures(self.study, signatures)
        self.signatures = signatures

    def stages(self, results: DebateResults) -> Generator[Stage, None, None]:
        study, events = self.study, self.events
        self.begin(results)
        asker = Asker(study, results, self.labels, self.signatures)
        if len(events) >= FEWEST_PILOTED:
            pilot = yield from asker.stages(hold_rounds(study, events[:PILOT_EVENTS]), quiet=True)
            if results.made_runs:  # so that repeating the command goes on
                check_pilot(study, pilot)
        self.transcripts = yield from asker.stages(hold_rounds(study, events))
        self.observed = asker.observed

    def conclude(self, results: DebateResults) -> Experiment:
        make_part(journals := results.folder.path / "journals")
        write_journals(self.study, self.transcripts, journals)
        leaks = LeakCheck(self.study, self.transcripts, self.observed)
        found, facts_of = list(leaks.notices()), FactChecker(self.study).facts_of
        compromised = any(one.code in COMPROMISING for one in found)
        return self.score(results, found, leaks.checks, compromised=compromised, facts_of=facts_of)

    def begin(self, results: DebateResults) -> None:
        """Freeze the plan, and say what is to come."""
        freeze_plan(results, self.study, self.events, held_out="held_out" in self.periods)
        if self._progress and not results.finished:
            _announce(self.study, self.periods, len(self.events))

    def score(
        self,
        results: DebateResults,
        found: Sequence[Notice],
        checks: Checks,
        *,
        compromised: bool,
        facts_of: FactsOf | None = None,
    ) -> Experiment:
        """Return the result of the transcripts, given what was `found` in their traces."""
        study, periods, transcripts = self.study, self.periods, self.transcripts
        config, manifest = study.config, results.manifest
        turns = [turn for one in transcripts for turn in one.turns()]
        if config.stopping:
            mark_idle_rounds(study, transcripts)
        biller = Biller(config, turns, manifest.list_prices)
        manifest.list_prices = manifest.list_prices | biller.list_prices
        # Recorded first, so that no result is ever seen without a record of it.
        notices = [*found, *record_scoring(manifest, study, periods, biller, turns)]
        scored = []
        for name, events in periods.items():
            names = {event.name for event in events}
            own = [one for one in transcripts if one.event.name in names]
            scored.append(score_period(study, name, own, biller, facts_of=facts_of, compromised=compromised))
        main = scored[-1]
        notices += training_caveats(study, periods[main.period], _answered_at(turns, self.observed))
        notices += [*caveats(study, main, manifest, turns), *biller.notices(), *study.notices]
        qualifiers = [*dict.fromkeys(_QUALIFIERS[one.code] for one in notices if one.code in _QUALIFIERS)]
        if config.training_cutoff and any(one.code == TRAINING_LEAK for one in notices):
            qualifiers.append("Some outcomes may be in the model's training data.")
        if qualifiers:
            main = replace(main, summary=" ".join([main.summary, *qualifiers]), keep_budget=None)
        labels = "".join(str(label) for one in study.events for label in one.choices or [one.outcome or 0])
        spent = asdict(spend(results.attempts, biller.prices))
        return Experiment(
            **asdict(main),
            advice="inconclusive" if qualifiers else advise(main),
            name=study.name,
            identity=identity_of(
                agents=(
                    f"{name} ({one.function})" if one.function else name
                    for name, one in config.speakers.items()
                ),
                models=(used.model for turn in turns for used in turn.reply.usage),
                starts_ns=(one.start_ns for one in self.observed.values()),
                commits=manifest.commits,
            ),
            simulated=config.simulated,
            measure=MEASURES[config.answers],
            currency=config.currency,
            repeats=config.repeats,
            declared_hash=manifest.declared_hash,
            plan_changed=any(one.code == PLAN_CHANGED for one in notices),
            warnings=tuple(notices),
            checks=checks,
            spend=spent | ({"cost": None} if biller.bill(turns).model_cost is None else {}),
            development=scored[0] if len(scored) > 1 else None,
            has_numbers=config.answers != "label" or any(map(str.isdigit, labels)),
        )


def _open_periods(study: DebateStudy, out: Path | None, *, held_out: bool) -> Periods:
    """Return the periods to run. A folder whose held-out period was opened keeps it open."""
    if held_out and study.config.held_out_from is None:
        raise InputError(f"{study.file}: --held-out needs a period to open. Add held_out_from = 2025-01-01.")
    manifest = read_manifest(out, DebateManifest) if out else None
    periods = study.periods(held_out=held_out or bool(manifest and manifest.held_out_opened))
    if not periods:
        raise InputError(
            f"{study.file}: no event is settled before `held_out_from`. Move it, or add --held-out."
        )
    if not all(periods.values()):
        raise InputError(f"{study.file}: no event is on or after `held_out_from`. Add some, or move it.")
    return periods


def _announce(study: DebateStudy, periods: Periods, events: int) -> None:
    """Say what is to come. Few blocks are no reason to refuse, as a forward test gains more each week."""
    *_, deciding = periods.values()
    if (blocks := len(set(blocks_of(deciding, study.config.horizon_days)))) < FEWEST_BLOCKS:
        print(
            f"warning: the events form {counted(blocks, 'independent block')}, and a conclusion needs "
            f"{FEWEST_BLOCKS}. Stop now with Ctrl-C, unless you will add more.",
            file=sys.stderr,
        )
    if events >= FEWEST_PILOTED:
        print(f"Trying every stage on the first {PILOT_EVENTS} events.", file=sys.stderr)


def _answered_at(turns: Sequence[Turn], observed: Mapping[str, Observed]) -> dict[str, float]:
    """Return the Unix time of each event's last turn."""
    last: dict[str, float] = {}
    for turn in turns:
        if seen := observed.get(turn.request.id):
            last[turn.request.event.name] = max(last.get(turn.request.event.name, 0), seen.end_ns / 1e9)
    return last
