"""The nine things that a study holds fixed: observed from its traces where they show, else declared."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._designs.framing.config import FramingConfig
from swaycheck_analyzers._designs.framing.manifest import EnvironmentField, FramingManifest
from swaycheck_analyzers._engine.config import EnvironmentConfig
from swaycheck_analyzers._engine.plan import as_stored
from swaycheck_analyzers._read.runs.record import Run

_IN_TRACES = {
    "model": "models",
    "model_version": "model_versions",
    "system_prompt": "system_prompts",
    "temperature": "temperatures",
    "tools": "tools",
}
_MAX_LISTED = 50


def describe(
    manifest: FramingManifest, config: FramingConfig, runs: Sequence[Run]
) -> dict[str, EnvironmentField]:
    """Return each of the nine fields: as observed, else as declared, else unknown."""
    observed: dict[str, Any] = in_traces(runs)
    observed["tools"] = observed["tools"] or sorted({tool for run in runs for tool in run.tools or ()})
    observed["run_time"] = _span_of(runs)
    if manifest.snapshot_hash:
        observed["data_snapshot"] = f"recorded results {manifest.snapshot_hash}"
    memory = "processes are reused between runs" if config.isolation == "none" else "a new process per run"
    observed["memory_setting"] = memory + (f"; {config.reset} before each" if config.reset else "")
    fields = {}
    for name, declared in _declared(config).items():
        is_observed = bool(observed.get(name))
        value = observed[name] if is_observed else declared
        digest = hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
        fields[name] = EnvironmentField(
            value=value[:_MAX_LISTED] if isinstance(value, list) else value,
            source="observed" if is_observed else "unknown" if declared is None else "declared",
            hash=None if value is None else manifest.file_hashes.get(name, [digest])[-1],
            declared=declared if is_observed else None,
        )
    return fields


def _declared(config: FramingConfig) -> dict[str, Any]:
    declared: dict[str, Any] = as_stored(config.environment or EnvironmentConfig())
    return declared


def notices_on(manifest: FramingManifest, config: FramingConfig, runs: Sequence[Run]) -> Iterable[Notice]:
    """Yield warnings on changes that the runs alone do not show."""
    declared = _declared(config)
    for name, hashes in manifest.file_hashes.items():
        if len(hashes) > 1:
            yield Notice(
                "environment_changed",
                f"The {name.replace('_', ' ')} ({declared[name]}) changed during the study. "
                "Run a new study on a copy that nothing writes to.",
            )
    for name in ("model", "model_version", "temperature"):
        seen = _seen(runs, name)
        names = seen if name == "temperature" else [*_seen(runs, "model"), *_seen(runs, "model_version")]
        if (
            declared[name] is not None
            and seen
            and not any(_is_declared(one, declared[name]) for one in names)
        ):
            yield Notice(
                "declared_environment",
                f"The study declares the {name.replace('_', ' ')} {declared[name]}, but its traces show "
                f"{', '.join(map(str, seen[:3]))}. Run the agent as declared, or correct [environment].",
            )


def _is_declared(seen: str | float, declared: str | float) -> bool:
    """Return whether a value is the declared one, perhaps with a provider before it or a date after it."""
    if not (isinstance(seen, str) and isinstance(declared, str)):
        return seen == declared
    seen, declared = (name.casefold().rpartition("/")[2] for name in (seen, declared))
    is_version = declared[:1].isdigit() and seen.endswith(declared)
    return (
        is_version or re.fullmatch(rf"{re.escape(declared)}(?:[-@][\d-]{{4,}}|[-:]latest)?", seen) is not None
    )


def differing(one: Sequence[Run], other: Sequence[Run]) -> set[str]:
    """Return the fields in which two arms' runs differ."""
    return {name for name in _IN_TRACES if _seen(one, name) != _seen(other, name)}


def in_traces(runs: Sequence[Run]) -> dict[str, list[Any]]:
    """Return the values of each field that model calls can show."""
    return {name: _seen(runs, name) for name in _IN_TRACES}


def _seen(runs: Sequence[Run], name: str) -> list[Any]:
    return sorted({v for run in runs if run.environment for v in getattr(run.environment, _IN_TRACES[name])})


def _span_of(runs: Sequence[Run]) -> list[str]:
    times = [moment for run in runs for moment in (run.start_ns, run.end_ns) if moment]
    bounds = (min(times), max(times)) if times else ()
    return [datetime.fromtimestamp(ns / 1e9, UTC).isoformat(timespec="seconds") for ns in bounds]
