"""The nine things that a study holds fixed: observed from its traces where they show, else declared."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from swaycheck_analyzers._base.errors import Notice
from swaycheck_analyzers._engine.config import EnvironmentKeys
from swaycheck_analyzers._read.runs.record import Run

FIELDS = EnvironmentKeys.__struct_fields__
_IN_TRACES = {
    "model": "models",
    "model_version": "model_versions",
    "system_prompt": "system_prompts",
    "temperature": "temperatures",
    "tools": "tools",
}
_MAX_LISTED = 50


def describe(manifest: Mapping[str, Any], runs: Sequence[Run]) -> dict[str, dict[str, Any]]:
    """Each field's `value`, its `source` (observed, declared or unknown) and a `hash`."""
    plan = manifest["plan"]
    observed: dict[str, Any] = {name: _seen(runs, name) for name in _IN_TRACES}
    observed["tools"] = observed["tools"] or sorted({tool for run in runs for tool in run.tools or ()})
    observed["run_time"] = _span_of(runs)
    declared = dict(plan.get("environment", {}))
    if "snapshot_hash" in manifest:
        observed["data_snapshot"] = f"recorded results {manifest['snapshot_hash']}"
    memory = (
        "processes are reused between runs" if plan.get("isolation") == "none" else "a new process per run"
    )
    observed["memory_setting"] = memory + (f"; {plan['reset']} before each" if "reset" in plan else "")
    fields = {}
    for name in FIELDS:
        source = "observed" if observed.get(name) else "declared" if name in declared else "unknown"
        value = observed[name] if source == "observed" else declared.get(name)
        entry = {"value": value[:_MAX_LISTED] if isinstance(value, list) else value, "source": source}
        if value is not None:
            digest = hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
            entry["hash"] = manifest.get("file_hashes", {}).get(name, [digest])[-1]
        if source == "observed" and name in declared:
            entry["declared"] = declared[name]
        fields[name] = entry
    return fields


def notices_on(manifest: Mapping[str, Any], runs: Sequence[Run]) -> Iterable[Notice]:
    """Changes that the runs alone do not show."""
    declared = manifest["plan"].get("environment", {})
    for name, hashes in manifest.get("file_hashes", {}).items():
        if len(hashes) > 1:
            yield Notice(
                "environment_changed",
                f"The {name.replace('_', ' ')} ({declared[name]}) changed during the study. "
                "Run a new study on a copy that nothing writes to.",
                bars_invariant=True,
            )
    for name in ("model", "model_version", "temperature"):
        seen = _seen(runs, name)
        if name in declared and seen and declared[name] not in seen:
            yield Notice(
                "declared_environment",
                f"The study declares the {name.replace('_', ' ')} {declared[name]}, but its traces show "
                f"{', '.join(map(str, seen[:3]))}. The manifest gives both.",
            )


def _seen(runs: Sequence[Run], name: str) -> list[Any]:
    return sorted({v for run in runs if run.environment for v in getattr(run.environment, _IN_TRACES[name])})


def _span_of(runs: Sequence[Run]) -> list[str]:
    times = [moment for run in runs for moment in (run.start_ns, run.end_ns) if moment]
    bounds = (min(times), max(times)) if times else ()
    return [datetime.fromtimestamp(ns / 1e9, UTC).isoformat(timespec="seconds") for ns in bounds]
