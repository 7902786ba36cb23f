"""Makes a baseline of a comparison, from nothing that a run was asked, was given or answered."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from msgspec.structs import replace

from swaycheck_analyzers._base.digest import digest
from swaycheck_analyzers._base.identity import Identity
from swaycheck_analyzers._base.words import tokens
from swaycheck_analyzers._compare.result import Comparison
from swaycheck_analyzers._designs.framing.baseline.contents import planned_contents, recorded_contents
from swaycheck_analyzers._designs.framing.baseline.names import private_names
from swaycheck_analyzers._designs.framing.baseline.record import (
    LEFT_OUT,
    SYSTEM_PROMPT,
    Baseline,
    SystemPrompt,
)
from swaycheck_analyzers._designs.framing.environment import in_traces
from swaycheck_analyzers._designs.framing.manifest import FramingManifest
from swaycheck_analyzers._designs.framing.study import Pair
from swaycheck_analyzers._read.runs.context import passages_in
from swaycheck_analyzers._read.runs.environment import fingerprint
from swaycheck_analyzers._read.runs.record import Run

_ONLY_DECLARED = ("retrieval_database", "data_snapshot", "memory_setting")


def make_baseline(
    comparison: Comparison,
    runs: Sequence[Run],
    identity: Identity,
    manifest: FramingManifest | None,
    *,
    declared: Sequence[Pair],
    simulated: bool,
) -> Baseline:
    """Return the baseline of a comparison that kept its bias. `declared` are the developer's own pairs."""
    bias, settings = comparison.bias, comparison.settings
    assert bias is not None
    arms = {arm for one in bias.contrasts for arm in (one.arm, one.against)}
    runs = [run for run in runs if run.arm in arms]
    own = {name for pair in declared for name in (pair.pair, pair.scenario)} | (arms if manifest else set())
    seen = in_traces(runs)
    prompts = seen.pop(SYSTEM_PROMPT)
    environment: dict[str, Any] = {
        name: (found if found[1:] else [*found, None][0]) for name, found in seen.items()
    }
    environment["tools"] = seen["tools"] if any(run.environment for run in runs) else None
    environment |= dict.fromkeys(_ONLY_DECLARED)
    if manifest:
        environment |= {name: _stated(manifest, name) for name, value in environment.items() if value is None}
        environment |= _planned(manifest)
    environment |= {
        "tolerance": settings.tolerance,
        "shift_tolerance": settings.shift_tolerance,
        "ignore": sorted(settings.ignore),
    }
    contrasts = []
    for one in bias.contrasts:
        if manifest:
            contents = planned_contents(manifest.cases or (pair.case for pair in manifest.pairs))
        else:
            contents, shared = recorded_contents(runs, min(one.arm, one.against))
            environment |= {"text_in_all_prompts": f"(hash {shared})"} if shared else {}
        # Chance gave randomised runs their prompts, so they have no fingerprints.
        known = [
            contents.get(name, "") if mark else ""
            for name, mark in zip(one.cases, one.fingerprints, strict=True)
        ]
        contrasts.append(replace(one, contents=known))
    return Baseline(
        identity=identity,
        simulated=simulated,
        environment=environment,
        system_prompt=_system_prompt(prompts, runs, manifest),
        bias=replace(bias, contrasts=contrasts),
        private_names=private_names(bias, runs, own),
    )


def _stated(manifest: FramingManifest, name: str) -> Any:
    """Return what a study says of a field that its runs do not show. A file or folder goes by its content."""
    field = manifest.environment[name]
    if name in manifest.file_hashes:
        return f"{field.declared or field.value} (hash {field.hash})"
    # A snapshot's hash is of what the agent happened to ask for, and the tools that it used are a channel.
    return field.value if name == "memory_setting" and not field.declared else _declared(manifest, name)


def _declared(manifest: FramingManifest, name: str) -> Any:
    field = manifest.environment[name]
    return field.value if field.source == "declared" else field.declared


def _planned(manifest: FramingManifest) -> dict[str, Any]:
    """Return the keys of a study that are the developer's. A table of cases has only its size and hash."""
    plan = manifest.plan
    tasks = [*dict.fromkeys(pair.task for pair in manifest.pairs)]
    others = {"prompt": plan.get("prompt"), "cases": plan.get("cases"), "task": tasks}
    others["run_time"] = _declared(manifest, "run_time")  # when the runs were made is in the identity
    return {"arguments": plan.get("arguments", {})} | {name: one for name, one in others.items() if one}


def _system_prompt(
    fingerprints: Sequence[str], runs: Sequence[Run], manifest: FramingManifest | None
) -> SystemPrompt | None:
    declared = manifest and _declared(manifest, SYSTEM_PROMPT)
    if manifest and declared and fingerprints in ([], [fingerprint(declared)]):
        text = declared if fingerprints else _stated(manifest, SYSTEM_PROMPT)
        return SystemPrompt(fingerprint(text), tuple(text.splitlines()))
    if not fingerprints:
        # Models that were seen to get no system prompt are not unknown.
        return SystemPrompt(digest([]), ()) if any(run.context is not None for run in runs) else None
    told = [run for run in runs if run.instructions]
    # In a single case, text about that case is in every run too. A study's pairs are nobody's data.
    is_safe = (manifest and manifest.pairs) or _are_of_several_cases(told)
    lines = _own_lines(told, is_study=manifest is not None) if told and is_safe else ()
    return SystemPrompt(digest(fingerprints) if fingerprints[1:] else fingerprints[0], lines or (LEFT_OUT,))


def _are_of_several_cases(runs: Sequence[Run]) -> bool:
    cases = {(run.arm, run.scenario, run.pair or run.prompt) for run in runs}
    return len(cases) > len({run.arm for run in runs})


def _own_lines(runs: Sequence[Run], *, is_study: bool) -> tuple[str, ...]:
    """Return the lines that every run has, and that neither a tool nor the agent's caller supplied."""
    versions = {run.system_lines for run in runs}
    asked = [] if is_study else [part for part in passages_in(runs[0].prompt or "") if tokens(part)[1:]]
    common = set.intersection(*map(set, versions))
    own = {line for line in common if line is not None and not any(part in line for part in asked)}
    longest = max(versions, key=lambda lines: (len(lines), str(lines)))
    stretches = groupby(longest, own.__contains__)
    return tuple(str(line) for is_own, lines in stretches for line in (lines if is_own else [LEFT_OUT]))
