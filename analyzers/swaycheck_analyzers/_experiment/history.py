"""Remembers what has been asked and scored, so that a change made after seeing results shows as one."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import filelock
import msgspec

from swaycheck_analyzers._experiment.inputs.events import Event
from swaycheck_analyzers._experiment.scoring.portfolio import slot_of
from swaycheck_analyzers._experiment.study import Study
from swaycheck_analyzers._problems import InputError, Notice

REGISTER_FILE = "scored.json"
REGISTER_FORMAT = 1
PLAN_CHANGED = "plan_changed"


class Scoring(msgspec.Struct, frozen=True, kw_only=True):
    """One look at results."""

    at: str
    study: str  # tells one folder's answers from another's
    period: str
    plan: dict[str, str]  # a digest of each key
    outcomes: dict[str, str]  # a digest of each scored event's outcome, by a digest of the event
    inputs: dict[str, dict[str, str]] = {}  # likewise, for each other thing that the result rests on
    subjects: list[str] = []  # what the events are about, which outlasts a change of their names


class _Register(msgspec.Struct, frozen=True):
    format: int
    scorings: list[Scoring] = []


def digest(value: object) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:16]


def asked_digest(study: Study, event: Event) -> str:
    """Covers all that the event's agents can be told, and not its outcome."""
    handed = [study.store.handed(event, speaker) for speaker in study.keys.speakers]
    reachable = sorted(map(digest, study.store.reachable(event))) if study.keys.retrieval else []
    assets = study.market.assets if study.market and study.keys.answers == "weights" else ()
    when = event.time and event.time.earliest
    return digest([event.question, when, event.entity, event.choices, handed, reachable, assets])


def scoring_of(
    study: Study,
    events: Sequence[Event],
    *,
    study_id: str,
    period: str,
    plan: Mapping[str, Any],
    bills: Mapping[str, float | None],
) -> Scoring:
    """The record of scoring these events now. What is unknown is left out, so supplying it is no change."""
    keyed = {digest([one.name, one.time and one.time.day]): one for one in events}
    known = {key: one.outcome for key, one in keyed.items() if one.outcome is not None}
    paid = {key: bill for key, one in keyed.items() if (bill := bills.get(one.name)) is not None}
    return Scoring(
        at=datetime.now(UTC).isoformat(timespec="seconds"),
        study=study_id,
        period=period,
        plan=dict(_digests(plan)),
        # A portfolio is scored on prices, and the outcomes of its forecasts may come later.
        outcomes={
            key: digest([None if study.market else one.outcome, one.group]) for key, one in keyed.items()
        },
        inputs={
            "outcomes": {key: digest(outcome) for key, outcome in known.items() if study.market},
            "questions or documents": {key: asked_digest(study, one) for key, one in keyed.items()},
            "asset prices": {key: digest(_growth(study, one)) for key, one in keyed.items() if study.market},
            "the bill's prices": {f"{study_id}/{key}": f"{bill:.9g}" for key, bill in paid.items()},
        },
        subjects=sorted({digest([one.time.day, one.entity]) for one in events if one.time}),
    )


def _growth(study: Study, event: Event) -> list[float]:
    """To a basis point, and as ratios: a later dividend rescales all the adjusted prices before it."""
    assert study.market is not None
    slot, prices = slot_of(event, study.market, study.keys), study.market.prices
    columns = [at for at, asset in enumerate(study.market.assets) if slot.asset in {None, asset}]
    growth: list[float] = (prices[slot.ends] / prices[slot.opens])[columns].round(4).tolist()
    return growth


def merged(earlier: Sequence[Scoring], new: Sequence[Scoring]) -> list[Scoring]:
    """Repeating a command is no new look."""
    looks: dict[str, Scoring] = {}
    for one in (*earlier, *new):
        if one.outcomes:
            looks.setdefault(digest([one.study, one.period, one.plan, one.outcomes, one.inputs]), one)
    return list(looks.values())


def enter(file: Path, new: Sequence[Scoring]) -> list[Scoring]:
    """Add to the register beside the study file, which outlives any one folder, and return all of it."""
    try:
        with filelock.SoftFileLock(file.with_suffix(".lock"), timeout=10):
            register = _Register(REGISTER_FORMAT)
            if file.exists():
                register = msgspec.json.decode(file.read_bytes(), type=_Register)
            if register.format != REGISTER_FORMAT:
                raise InputError(f"{file} has format {register.format}, from a newer swaycheck. Upgrade.")
            scorings = merged(register.scorings, new)
            if scorings != register.scorings:
                draft = file.with_suffix(".part")
                draft.write_text(
                    json.dumps(msgspec.to_builtins(_Register(REGISTER_FORMAT, scorings)), indent=1)
                )
                draft.replace(file)
            return scorings
    except msgspec.DecodeError as error:
        raise InputError(
            f"{file}: this record of scored periods is damaged ({error}). Restore it."
        ) from error
    except OSError as error:
        raise InputError(
            f"{file}: cannot record there which periods were scored ({error}). The answers are kept."
        ) from error


def second_looks(now: Scoring, history: Sequence[Scoring]) -> Iterator[Notice]:
    """What makes `now` less than a first look under a plan that was fixed beforehand."""
    if now.period == "development":
        return
    seen = [
        one
        for one in history
        if not (one.outcomes.keys().isdisjoint(now.outcomes) and set(one.subjects).isdisjoint(now.subjects))
    ]
    for one in seen:
        changed = sorted(key for key in one.plan | now.plan if one.plan.get(key) != now.plan.get(key))
        if _differ(one.outcomes, now.outcomes):
            changed.append("outcomes or groups")
        changed += [name for name, before in one.inputs.items() if _differ(before, now.inputs.get(name, {}))]
        if one.period == now.period and not one.outcomes.keys() <= now.outcomes.keys():
            changed.append("events removed or renamed")
        if changed:
            what = "the held-out period was" if now.period == "held_out" else "these events were"
            yield Notice(
                PLAN_CHANGED,
                f"The plan changed after {what} scored on {one.at[:10]}: {', '.join(changed[:8])}. "
                "The result may have shaped it, so confirm it on events that nobody has scored.",
            )
            return
    if any(one.study != now.study or one.outcomes != now.outcomes for one in seen):
        yield Notice(
            "scored_before",
            "Some of these events were scored before, with fewer events or other answers. The 5% of false "
            "alarms holds for one look: stopping when a result pleases raises it.",
        )


def _differ(before: Mapping[str, str], after: Mapping[str, str]) -> bool:
    return any(after.get(key, value) != value for key, value in before.items())


def _digests(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping) and "." not in path:
        for key, inner in value.items():
            yield from _digests(inner, f"{path}.{key}".lstrip("."))
    else:
        yield path, digest(value)
