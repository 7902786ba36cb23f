"""What every kind of study shows under `--dry-run`."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from swaycheck_analyzers._engine.attempt import Inspection
from swaycheck_analyzers._engine.config import EstimateKeys, RunnerKeys
from swaycheck_analyzers._engine.folder import StudyFolder
from swaycheck_analyzers._engine.jobs import Outcome, Setup
from swaycheck_analyzers._engine.processes import LocalWorkers
from swaycheck_analyzers._engine.resuming import resumable_manifest, with_code
from swaycheck_analyzers._read.runs.pricing import cost
from swaycheck_analyzers._read.steps import Usage

# A short research run: a few calls that each reread a growing conversation.
_ASSUMED_RUN = EstimateKeys(input_tokens=10_000, output_tokens=1_000)


def dry_inspect(setup: Setup, plan: Mapping[str, Any], out: Path | None) -> tuple[Inspection, list[Outcome]]:
    """Import the user's code and check it against `out`, writing nothing. Also gives the finished jobs."""
    with closing(LocalWorkers(setup, writes_bytecode=False)) as workers:
        inspection = workers.inspect()
    if out is None:
        return inspection, []
    folder = StudyFolder(out)
    resumable_manifest(folder, with_code(plan, inspection), setup)
    return inspection, list(folder.finished().values())


def cost_lines(keys: RunnerKeys, runs: int, finished: list[Outcome], model: str | None) -> Iterator[str]:
    """The bill for `runs` more, by the runs that have finished, or else by a stated guess."""
    measured = [outcome for outcome in finished if outcome.status == "ok" and outcome.usage]
    if measured:
        usage, sample = [entry for outcome in measured for entry in outcome.usage], len(measured)
        basis = f"going by {sample:,} finished runs"
    else:
        guess = keys.estimate or _ASSUMED_RUN
        usage, sample = [Usage(model=model, **msgspec.structs.asdict(guess))], 1
        basis = f"assuming {guess.input_tokens:,} tokens in and {guess.output_tokens:,} out per run"
        basis += "" if keys.estimate else "; give your own under [estimate]"
    tokens = round(sum((u.input_tokens or 0) + (u.output_tokens or 0) for u in usage) * runs / sample)
    price = cost(usage, keys.prices)
    money = None if price is None else price * runs / sample
    if money is None:
        yield f"Estimated cost: {tokens:,} tokens at an unknown price ({basis})."
        yield "  For a price, name the `model` under [environment], or give its tariffs under [prices]."
    else:
        unit = "in the currency of [prices]" if keys.prices else "US dollars"
        amount = f"{money:,.2f}" if money >= 0.1 else f"{money:.4f}"
        yield f"Estimated cost: {amount} {unit}, for {tokens:,} tokens ({basis})."
    if keys.max_tokens and tokens > keys.max_tokens:
        yield f"  That is over max_tokens = {keys.max_tokens:,}, so the study would stop short."
    if keys.max_cost and money and money > keys.max_cost:
        yield f"  That is over max_cost = {keys.max_cost:,}, so the study would stop short."
