"""manifest.json: a study's plan, and what was observed as it ran. Its format is that of the whole folder."""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.identity import Commit
from swaycheck_analyzers._base.stored import refuse_newer, write_whole
from swaycheck_analyzers._engine.format_1 import upgrade_from_format_1
from swaycheck_analyzers._engine.plan import Plan
from swaycheck_analyzers._read.runs.bill import Spend

FOLDER_FORMAT = 2
MANIFEST = "manifest.json"


class Versions(msgspec.Struct, frozen=True):
    """The releases that worked on a folder."""

    swaycheck: str
    python: str


class StudySpend(Spend, frozen=True):
    """What all attempts used, whether they finished or not."""

    attempts: int = 0


class Manifest(msgspec.Struct, kw_only=True):
    """What the engine keeps of any study. A design adds its own fields, with defaults, in a subclass."""

    format: int = FOLDER_FORMAT
    kind: str = ""  # the design's
    name: str = ""
    simulated: bool = False
    plan: Plan = {}
    plan_hash: str = ""
    defaults: Plan = {}  # as they were when the study began; they stand for what its file leaves unsaid
    versions: Versions | None = None
    earlier_versions: list[Versions] = []
    started: list[str] = []  # the time of each command
    commits: list[Commit] = []  # each state of the agent's code in which runs were made
    # These two are paths from the study's folder, so they hold when the project moves or is cloned.
    study_file: str | None = None
    code_folder: str | None = None
    spend: StudySpend | None = None
    file_hashes: dict[str, list[str]] = {}  # by environment field: each content that its files have had
    reset_overlaps: bool = False  # runs went side by side, though a reset hook clears what they share
    snapshot_reused: bool | None = None  # the snapshot held results before the first run
    snapshot_hash: str | None = None


M = TypeVar("M", bound=Manifest)


def read_manifest(folder: Path, schema: type[M]) -> M | None:
    """Return a folder's manifest in today's format, or None if it has none. The file is left as it is."""
    file = folder / MANIFEST
    if not file.is_file():
        return None
    try:
        stored: Any = json.loads(file.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{file}: cannot read it ({error}). Restore it, or use a new folder.") from error
    stated = stored.get("format") if isinstance(stored, dict) else None
    refuse_newer(file, stated, FOLDER_FORMAT)
    if stated not in (1, FOLDER_FORMAT) or not isinstance(stored.get("plan"), dict):
        raise InputError(f"{file} is not a study's manifest. Use another folder.")
    return convert_stored(upgrade_from_format_1(stored) if stated == 1 else stored, schema, file)


Stored = TypeVar("Stored")


def convert_stored(content: object, schema: type[Stored], file: Path) -> Stored:
    """Return a manifest, or a part of one, as `schema`. Raises InputError if it does not fit."""
    try:
        return msgspec.convert(content, schema)
    except msgspec.ValidationError as error:
        raise InputError(f"{file} is damaged ({error}). Restore it, or use a new folder.") from error


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Replace a folder's manifest in one step."""
    text = json.dumps(msgspec.to_builtins(manifest), indent=2, ensure_ascii=False)
    write_whole(folder / MANIFEST, f"{text}\n".encode(errors="replace"), durable=True)
