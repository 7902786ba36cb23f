"""The warnings that come from how a study was run, which its traces alone would not show."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import counted, some
from swaycheck_analyzers._compare.looks import Schedule
from swaycheck_analyzers._designs.framing.config import FramingConfig
from swaycheck_analyzers._designs.framing.manifest import FramingManifest
from swaycheck_analyzers._designs.framing.study import unchecked_notice
from swaycheck_analyzers._engine.code_files import versions_of
from swaycheck_analyzers._engine.jobs import Outcome
from swaycheck_analyzers._engine.mcp_guard import MCP_PREFIX
from swaycheck_analyzers._engine.plan import plan_hash
from swaycheck_analyzers._read.runs.record import Run


def changed_notice(names: Sequence[str]) -> Notice:
    """Return the warning on settings that were chosen once the runs could be seen."""
    return Notice(
        "settings_changed",
        "Settings that are chosen once the runs are known can be fitted to them, so confirm this verdict in "
        f"a new study. These differ from the study's plan: {', '.join(names)}.",
    )


def plan_notices(
    manifest: FramingManifest, config: FramingConfig, missing: int, counts: Counter[str]
) -> Iterator[Notice]:
    """Yield warnings on the plan. `missing` runs have not finished; `counts` total the others' hooks."""
    if manifest.plan_hash != plan_hash(manifest.plan):
        message = "The plan in manifest.json does not match its hash, so it was edited. Restore the file."
        yield Notice("plan_changed", message)
    if unchecked := unchecked_notice(manifest.pairs):
        yield unchecked
    if missing:
        message = f"{counted(missing, 'planned run')} did not finish. Repeat `swaycheck run` to resume."
        yield Notice("unfinished", message)
    if config.isolation == "none":
        message = (
            'With isolation = "none", a run could see what earlier ones left in memory. Remove that key to '
            "give each run a new process."
        )
        yield Notice("isolation", message)
    if manifest.reset_overlaps:
        message = (
            "Runs went side by side, so the reset hook of one could clear, or leave, another's state. Set "
            "concurrency = 1 to prevent that."
        )
        yield Notice("isolation", message)
    if counts["blocked_calls"]:
        yield Notice("block", f"Calls to blocked tools, all stopped: {counts['blocked_calls']:,}.")
    if config.snapshot:
        yield from _snapshot_notices(counts, reused=bool(manifest.snapshot_reused))


def look_notices(schedule: Schedule, look: int) -> Iterator[Notice]:
    """Say that a sequential study is reported as of a look that left arms open, or on a part of its cases."""
    if any(schedule.open_looks(look + 1)):
        arms = [c.arm for c in schedule.contrasts if c.role == "verdict" and c.arm not in schedule.settled]
        message = (
            f"This is look {look + 1} of {len(schedule.looks)}, and the study stopped before the next one, "
            f"with {some(arms)} still running. Raise any cap, and repeat `swaycheck run` to go on."
        )
        # A look's verdicts stand on its own part of the budget, unless more cases could undo a pass.
        yield Notice("unfinished", message, tolerated=not schedule.samples_cases(look))
    for arm, index in schedule.settled.items():
        if index <= look and (cases := schedule.looks[index].cases) < len(schedule.order):
            message = f'"{arm}" was settled on a random {cases:,} of the {len(schedule.order):,} cases.'
            yield Notice("settled_early", message)


def file_notices(outcomes: Iterable[Outcome]) -> Iterator[Notice]:
    """Warn if a prompt file, or a module that runs import, was edited while they went on."""
    if edited := sorted(name for name, hashes in versions_of(outcomes).items() if len(hashes) > 1):
        message = f"Runs read different versions of {some(edited)}. Hold the files fixed and run again."
        yield Notice("environment_changed", message)


def block_notices(config: FramingConfig, runs: Sequence[Run]) -> Iterator[Notice]:
    """Warn of a blocked MCP tool that no run put to the test, as its name may be misspelt."""
    seen = {
        tool
        for run in runs
        for tool in (*(run.tools or ()), *(run.environment.tools if run.environment else ()))
    }
    for name in config.block:
        if name.startswith(MCP_PREFIX) and name.removeprefix(MCP_PREFIX) not in seen:
            yield Notice("block", f'No run offered or called the blocked tool "{name}". Check its name.')


def _snapshot_notices(counts: Counter[str], *, reused: bool) -> Iterator[Notice]:
    misses, calls = counts["snapshot_misses"], counts["snapshot_misses"] + counts["snapshot_hits"]
    if not calls:
        message = (
            "No tool or HTTP call was seen, so the snapshot froze nothing. Put @swaycheck.tool on the tools."
        )
        yield Notice("snapshot", message)
    if misses and reused:
        yield Notice(
            "snapshot",
            f"{misses:,} of {calls:,} calls were not in the earlier snapshot. Such a call is made anew, or "
            'with on_miss = "fail" its run fails.',
        )
    if unfrozen := counts["snapshot_unfrozen"]:
        yield Notice(
            "snapshot",
            f"{unfrozen:,} of {calls:,} results stayed live: a model helped to make them, they cannot be "
            "stored or loaded as data, they quote the fact, their media changed, or they were transient "
            "errors.",
        )
    if refilled := counts["snapshot_refilled"]:
        yield Notice(
            "snapshot",
            f"{refilled:,} of {calls:,} calls were made again, for the secrets or media in their results. "
            "Those are never stored; the rest of each result is replayed.",
        )
    if marked := counts["snapshot_marked"]:
        yield Notice(
            "snapshot_marked",
            f"{marked:,} of {calls:,} results were replayed with markers in place of their secrets or media, "
            'which are never stored. Set on_miss = "record" to have those fetched again.',
        )
