"""Remembers each scoring, so that a change made after seeing results shows as one.

Scorings are kept in the manifest, and in a file beside the study, which outlives any one folder.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import filelock
import msgspec

from swaycheck_analyzers._base.digest import digest
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Code, Notice
from swaycheck_analyzers._base.stored import refuse_newer, write_whole
from swaycheck_analyzers._designs.debate.asking.turns import Turn
from swaycheck_analyzers._designs.debate.inputs.events import Event
from swaycheck_analyzers._designs.debate.manifest import DebateManifest, Scoring, as_hashed, event_hash
from swaycheck_analyzers._designs.debate.scoring.bill import Biller
from swaycheck_analyzers._designs.debate.scoring.period import is_settled
from swaycheck_analyzers._designs.debate.scoring.portfolio import slot_of
from swaycheck_analyzers._designs.debate.study import DebateStudy, Periods

HISTORY_FORMAT = 1
PLAN_CHANGED: Code = "plan_changed"
_HISTORY_FILE = "scored.json"
_BEFORE_CUTOFF = "before_cutoff"
_INPUT_NAMES = {
    "outcomes": "outcomes",
    "groups": "groups",
    "questions": "questions or documents",
    "returns": "asset prices",
    "bills": "the bill's prices",
}


def read_history(study: DebateStudy) -> list[Scoring]:
    """Return the scorings in the file beside the study."""
    file = study.file.with_name(_HISTORY_FILE)
    try:
        content = msgspec.json.decode(file.read_bytes(), type=dict[str, Any])
        refuse_newer(file, content.get("format"), HISTORY_FORMAT)
        return msgspec.convert(content.get("scorings"), list[Scoring])
    except FileNotFoundError:
        return []
    except (OSError, msgspec.MsgspecError) as error:
        raise InputError(f"{file}: its record of scored periods is damaged ({error}). Restore it.") from error


def record_scoring(
    manifest: DebateManifest, study: DebateStudy, periods: Periods, biller: Biller, turns: Sequence[Turn]
) -> list[Notice]:
    """Enter this scoring, and warn if it is no first look under a plan that was fixed beforehand."""
    bills = _bills(biller, turns)
    new = [_scoring(study, name, events, manifest, bills) for name, events in periods.items()]
    history = manifest.scorings = _merged(manifest.scorings, new)
    file, has_held_out = study.file.with_name(_HISTORY_FILE), study.config.held_out_from is not None
    # Dated events are entered even with no held-out period, since one may be declared after a look at all.
    if has_held_out or file.exists() or (study.events[0].time and os.access(file.parent, os.W_OK)):
        shared = _add_to_file(study, new)
        if has_held_out or any(one.period != "all" for one in shared):
            history = _merged(shared, history)
    return list(_second_looks(new[-1], history))


def _scoring(
    study: DebateStudy,
    period: str,
    events: Sequence[Event],
    manifest: DebateManifest,
    bills: Mapping[str, float],
) -> Scoring:
    """Return the record of one look. What is unknown is left out, so that supplying it later is no change."""
    settled = [one for one in events if is_settled(study, one)]
    keyed = {digest([one.name, _day(one)]): one for one in settled}
    study_id, cutoff = manifest.study_id, study.config.training_cutoff
    early = {key: "" for key, one in keyed.items() if cutoff and (not one.time or one.time.day <= cutoff)}
    return Scoring(
        at=datetime.now(UTC).isoformat(timespec="seconds"),
        study_id=study_id,
        period=period,
        plan=dict(_plan_hashes(as_hashed(manifest.plan) | as_hashed(manifest.scoring_plan))),
        events=sorted(keyed),
        subjects=sorted({digest([_day(one), one.entity]) for one in settled if one.time}),
        inputs={
            "outcomes": {key: digest(one.outcome) for key, one in keyed.items() if one.outcome is not None},
            "groups": {key: digest(one.group) for key, one in keyed.items()},
            "questions": {key: event_hash(study, one) for key, one in keyed.items()},
            "returns": {key: digest(_growth(study, one)) for key, one in keyed.items() if study.market},
            # Another folder's answers cost another amount at the same prices.
            "bills": {
                f"{study_id}/{key}": f"{bills[one.name]:.9g}"
                for key, one in keyed.items()
                if one.name in bills
            },
            **({_BEFORE_CUTOFF: early} if early else {}),
        },
    )


def _day(event: Event) -> str | None:
    return event.time.day.isoformat() if event.time else None


def _plan_hashes(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping) and "." not in path:
        for key, inner in value.items():
            yield from _plan_hashes(inner, f"{path}.{key}".lstrip("."))
    else:
        yield path, digest(value)


def _growth(study: DebateStudy, event: Event) -> list[float]:
    """Return the assets' growth to a basis point. Unlike prices, it is not rescaled by a later dividend."""
    assert study.market is not None
    slot, prices = slot_of(event, study.market, study.config), study.market.prices
    columns = [at for at, asset in enumerate(study.market.assets) if slot.asset in {None, asset}]
    growth: list[float] = (prices[slot.ends] / prices[slot.opens])[columns].round(4).tolist()
    return growth


def _bills(biller: Biller, turns: Sequence[Turn]) -> dict[str, float]:
    """Return each event's known cost, without timed-out turns, whose estimate moves as events join."""
    by_event: dict[str, list[Turn]] = defaultdict(list)
    for turn in turns:
        if not turn.reply.timed_out:
            by_event[turn.request.event.name].append(turn)
    return {name: cost for name, own in by_event.items() if (cost := biller.cost(own)) is not None}


def _merged(earlier: Sequence[Scoring], new: Sequence[Scoring]) -> list[Scoring]:
    """Return each distinct look once, since repeating a command is no new look."""
    looks: dict[str, Scoring] = {}
    for one in (*earlier, *new):
        if one.events:
            looks.setdefault(digest([one.study_id, one.period, one.plan, one.inputs]), one)
    return list(looks.values())


def _add_to_file(study: DebateStudy, new: Sequence[Scoring]) -> list[Scoring]:
    file = study.file.with_name(_HISTORY_FILE)
    lock = file.with_suffix(".lock")
    try:
        with filelock.FileLock(lock, timeout=10):  # the system lets go of it after a kill
            earlier = read_history(study)
            scorings = _merged(earlier, new)
            if scorings != earlier:
                content = {"format": HISTORY_FORMAT, "scorings": msgspec.to_builtins(scorings)}
                write_whole(file, f"{json.dumps(content, indent=1)}\n".encode(), mode=0o666)
            return scorings
    except filelock.Timeout:
        raise InputError(
            f"{lock} shows that another command is scoring. Wait for it. The answers are kept."
        ) from None
    except OSError as error:
        raise InputError(
            f"{file}: cannot record there which periods were scored ({error}). The answers are kept."
        ) from error


def _second_looks(now: Scoring, history: Sequence[Scoring]) -> Iterator[Notice]:
    if now.period == "development":
        return
    events, subjects = set(now.events), set(now.subjects)
    seen = [one for one in history if events.intersection(one.events) or subjects.intersection(one.subjects)]
    for one in seen:
        if changed := _changes(one, now):
            what = "the held-out period was" if now.period == "held_out" else "these events were"
            yield Notice(
                PLAN_CHANGED,
                f"The plan changed after {what} scored on {one.at[:10]}: {', '.join(changed[:8])}. "
                "The result may have shaped it, so confirm it on events that nobody has scored.",
            )
            return
    if any(one.study_id != now.study_id or one.events != now.events for one in seen):
        yield Notice(
            "scored_before",
            "Some of these events were scored before, with fewer events or other answers. The 5% of false "
            "alarms holds for one look: stopping when a result pleases raises it.",
        )


def _changes(before: Scoring, now: Scoring) -> list[str]:
    changed = sorted(key for key in before.plan | now.plan if before.plan.get(key) != now.plan.get(key))
    for name, words in _INPUT_NAMES.items():
        after = now.inputs[name]
        if any(after.get(key, value) != value for key, value in before.inputs.get(name, {}).items()):
            changed.append(words)
    cleared = before.inputs.get(_BEFORE_CUTOFF, {}).keys() - now.inputs.get(_BEFORE_CUTOFF, {}).keys()
    if cleared.intersection(now.events):
        changed.append("training_cutoff")
    if before.period == now.period and not set(before.events) <= set(now.events):
        changed.append("events removed or renamed")
    return changed
