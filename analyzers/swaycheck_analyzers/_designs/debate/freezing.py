"""What the manifest freezes: the plan and the events before any answer, and then each first answer.

Folders hold these hashes, so each lists its fields itself, and no record can change one by gaining a field.
"""

import json
import os
import secrets
from collections.abc import Sequence

from swaycheck_analyzers._audit.journal import Source
from swaycheck_analyzers._base.digest import digest
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._designs.debate.asking.turns import TurnRequest
from swaycheck_analyzers._designs.debate.inputs.events import Event
from swaycheck_analyzers._designs.debate.study import DebateStudy
from swaycheck_analyzers._engine.config import without_secrets
from swaycheck_analyzers._engine.engine import Engine


def freeze_plan(engine: Engine, study: DebateStudy, events: Sequence[Event], *, held_out: bool) -> None:
    """Refuse a change to an event that has been answered. New events may join."""
    manifest = engine.manifest
    answered = {json.loads(job)[0] for job in engine.finished}
    frozen = {name: known for name, known in manifest.get("events", {}).items() if name in answered}
    for event in events:
        now = event_hash(study, event)
        if frozen.setdefault(event.name, now) != now:
            raise InputError(
                f"{engine.folder.path} holds answers on {event.name}, whose question, time, choices, assets "
                "or documents have changed since. Undo the change, or give a new --out folder."
            )
    scoring_plan = study.keys.scoring_plan()
    engine.note(
        study_id=manifest.get("study_id") or secrets.token_hex(8),
        events=frozen,
        scoring_plan=scoring_plan,
        declared_hash=digest([manifest["plan"], scoring_plan]),
        held_out_opened=held_out,
    )


def freeze_first_answers(engine: Engine, requests: Sequence[TurnRequest]) -> None:
    """Hash those that have been given, and refuse one that the ledger no longer has as it was."""
    frozen = engine.manifest.get("first_answers", {})
    for request in requests:
        if (outcome := engine.finished.get(request.id)) is not None:
            now = digest([outcome.status, outcome.result])
            if frozen.setdefault(request.id, now) != now:
                raise InputError(
                    f"{engine.folder.path}: {request.agent}'s first answer on {request.event.name} "
                    "has changed since it was frozen. Restore ledger.jsonl, or use a new folder."
                )
    engine.note(first_answers=frozen)


def note_endpoint(engine: Engine) -> None:
    """The environment may choose the models' server, which is then in no plan. Call it before asking."""
    endpoint = without_secrets(os.environ.get("OPENAI_BASE_URL") or "not set")
    earlier = engine.manifest.get("endpoints", []) if engine.finished else []
    engine.note(endpoints=list(dict.fromkeys([*earlier, endpoint])))


def event_hash(study: DebateStudy, event: Event) -> str:
    """Covers all that the event's agents can be told, and not its outcome."""
    handed = [list(map(_fields, study.store.handed(event, speaker))) for speaker in study.keys.speakers]
    library = study.store.reachable(event) if study.keys.retrieval else []
    reachable = sorted(digest(_fields(source)) for source in library)
    assets = study.market.assets if study.market and study.keys.answers == "weights" else ()
    due = event.time and event.time.moment.isoformat()
    return digest([event.question, due, event.entity, event.choices, handed, reachable, assets])


def _fields(source: Source) -> list[str | None]:
    published = source.published.isoformat() if source.published else None
    return [source.id, source.text, source.url, published, source.entity]
