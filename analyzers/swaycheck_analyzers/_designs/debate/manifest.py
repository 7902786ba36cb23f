"""What a debate's manifest freezes: the plan and the events before any answer, and then each first answer.

Folders hold these hashes, so each lists its fields itself, and no record can change one by gaining a field.
"""

import json
import os
import secrets
from collections.abc import Sequence

import msgspec

from swaycheck._contract.secrets import without_secrets
from swaycheck_analyzers._audit.journal import Source
from swaycheck_analyzers._base.digest import digest
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._designs.debate.asking.turns import TurnRequest
from swaycheck_analyzers._designs.debate.config import DebateConfig
from swaycheck_analyzers._designs.debate.inputs.events import Event
from swaycheck_analyzers._designs.debate.study import DebateStudy
from swaycheck_analyzers._engine.format_1 import format_1_defaults
from swaycheck_analyzers._engine.manifest import Manifest
from swaycheck_analyzers._engine.plan import Plan, without_defaults
from swaycheck_analyzers._engine.results import Results
from swaycheck_analyzers._read.runs.pricing import Price

KIND = "debate"


class Scoring(msgspec.Struct, frozen=True, kw_only=True):
    """One look at results. Events and all values are hashed, as the file may be shared."""

    at: str
    study_id: str  # tells one folder's answers from another's
    period: str
    plan: dict[str, str]  # by key
    events: list[str]
    subjects: list[str]  # the events' days and entities, which outlast a change of their names
    inputs: dict[str, dict[str, str]]  # for each of _INPUT_NAMES, by event


class DebateManifest(Manifest, kw_only=True):
    """What a debate keeps beside its plan."""

    study_id: str = ""
    events: dict[str, str] = {}  # hashes, by name
    scoring_plan: Plan = {}
    declared_hash: str = ""  # of both plans
    held_out_opened: bool = False
    endpoints: list[str] = []  # each OPENAI_BASE_URL under which turns were asked
    first_answers: dict[str, str] = {}  # hashes, by job
    list_prices: dict[str, Price] = {}  # as they were when the study was first scored
    scorings: list[Scoring] = []


DebateResults = Results[DebateManifest]


def as_hashed(plan: Plan) -> Plan:
    """Return a plan as its hashes see it: without the keys that are as they were when first introduced.

    So a hash from an earlier release still matches, and a changed default is a changed plan.
    """
    kept = without_defaults(plan, DebateConfig.defaults() | format_1_defaults(KIND))
    return {key: value for key, value in kept.items() if key != "portfolio" or value}


def freeze_plan(
    results: DebateResults, study: DebateStudy, events: Sequence[Event], *, held_out: bool
) -> None:
    """Refuse a change to an event that has been answered. New events may join."""
    manifest = results.manifest
    answered = {json.loads(job)[0] for job in results.finished}
    frozen = {name: known for name, known in manifest.events.items() if name in answered}
    for event in events:
        now = event_hash(study, event)
        if frozen.setdefault(event.name, now) != now:
            raise InputError(
                f"{results.folder.path} holds answers on {event.name}, whose question, time, choices, assets "
                "or documents have changed since. Undo the change, or give a new --out folder."
            )
    manifest.study_id = manifest.study_id or secrets.token_hex(8)
    manifest.events, manifest.held_out_opened = frozen, held_out
    manifest.scoring_plan = study.config.scoring_plan()
    manifest.declared_hash = digest([as_hashed(manifest.plan), as_hashed(manifest.scoring_plan)])


def freeze_first_answers(results: DebateResults, requests: Sequence[TurnRequest]) -> None:
    """Hash those that have been given, and refuse one that the ledger does not have as it was."""
    for request in requests:
        if (outcome := results.finished.get(request.id)) is not None:
            now = digest([outcome.status, outcome.result])
            if results.manifest.first_answers.setdefault(request.id, now) != now:
                raise InputError(
                    f"{results.folder.path}: {request.agent}'s first answer on {request.event.name} "
                    "has changed since it was frozen. Restore ledger.jsonl, or use a new folder."
                )


def note_endpoint(results: DebateResults) -> None:
    """Keep the models' server where the environment chooses it, and no plan has it. Call before asking."""
    endpoint = without_secrets(os.environ.get("OPENAI_BASE_URL") or "not set")
    earlier = results.manifest.endpoints if results.finished else []
    results.manifest.endpoints = list(dict.fromkeys([*earlier, endpoint]))


def event_hash(study: DebateStudy, event: Event) -> str:
    """Return a hash of all that the event's agents can be told, which leaves out its outcome."""
    handed = [list(map(_fields, study.store.handed(event, speaker))) for speaker in study.config.speakers]
    library = study.store.reachable(event) if study.config.retrieval else []
    reachable = sorted(digest(_fields(source)) for source in library)
    assets = study.market.assets if study.market and study.config.answers == "weights" else ()
    due = event.time and event.time.given.isoformat()
    return digest([event.question, due, event.entity, event.choices, handed, reachable, assets])


def _fields(source: Source) -> list[str | None]:
    published = source.published.isoformat() if source.published else None
    return [source.id, source.text, source.url, published, source.entity]
