"""When a folder may be resumed: only under the plan of the runs that it holds."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._engine.attempt import Inspection
from swaycheck_analyzers._engine.config import without_secrets
from swaycheck_analyzers._engine.files_read import edited_since
from swaycheck_analyzers._engine.folder import StudyFolder
from swaycheck_analyzers._engine.jobs import Setup

_MAX_SHOWN_CHANGES = 6
# These are fixed beforehand so that a verdict cannot be fitted to the runs, but they change no run.
_JUDGING_KEYS = ("fields.", "require:", "tolerance:", "shift_tolerance:", "accept_below:", "embedding_model:")


def with_code(plan: Mapping[str, Any], inspection: Inspection) -> dict[str, Any]:
    """The whole plan: the study's keys, and the hashes of the user's modules."""
    return {**plan, "code": inspection.code}


def plan_hash(plan: Mapping[str, Any]) -> str:
    """Stored in every manifest, so the formula is fixed."""
    return hashlib.sha256(json.dumps(plan, sort_keys=True).encode()).hexdigest()


def resumable_manifest(folder: StudyFolder, plan: Mapping[str, Any], setup: Setup) -> dict[str, Any]:
    """The manifest to carry on with, which is empty for a new study. Refuses to mix runs of two plans."""
    manifest = folder.manifest()
    if manifest is None:
        return {}
    changes = _changes(manifest["plan"], json.loads(json.dumps(plan)))
    edited = edited_since(folder.finished().values(), Path(setup.code_folder))
    changes += [f"{name}: edited since the runs read it" for name in edited]
    if not changes:
        return manifest
    if not folder.has_results():
        return {"started": manifest.get("started", [])}
    fix = "Undo the change to resume, or give a new --out folder."
    if all(change.startswith(_JUDGING_KEYS) for change in changes):
        fix = (
            "No new run is needed for that. Undo the change, and give it to `swaycheck diff "
            f"{folder.path}` as a flag, such as --field score=NAME or --require score."
        )
    if len(changes) > _MAX_SHOWN_CHANGES:
        changes[_MAX_SHOWN_CHANGES:] = [f"and {len(changes) - _MAX_SHOWN_CHANGES} more"]
    raise InputError(
        f"{folder.path} holds runs of a different plan, and they cannot be mixed with new ones. Changed:\n"
        + "".join(f"  {change}\n" for change in changes)
        + fix
    )


def _changes(stored: dict[str, Any], plan: dict[str, Any]) -> list[str]:
    # Both are redacted anew, as this release may know secrets that the one which stored the plan did not.
    before, now = _flat(without_secrets(stored)), _flat(without_secrets(plan))
    return [
        f"{name}: was {_shown(before, name)}, now {_shown(now, name)}"
        for name in before | now
        if before.get(name) != now.get(name)
    ]


def _flat(value: Any, path: str = "") -> dict[str, Any]:
    if not isinstance(value, dict) or not value:
        return {path: value}
    return {k: v for key, item in value.items() for k, v in _flat(item, f"{path}.{key}".lstrip(".")).items()}


def _shown(plan: dict[str, Any], name: str) -> str:
    return json.dumps(plan[name], ensure_ascii=False) if name in plan else "not set"
