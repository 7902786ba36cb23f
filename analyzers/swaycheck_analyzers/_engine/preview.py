"""What every kind of study shows under `--dry-run`."""

from collections.abc import Iterator

import msgspec

from swaycheck_analyzers._engine.config import EngineConfig, EstimateConfig
from swaycheck_analyzers._engine.jobs import Outcome
from swaycheck_analyzers._read.runs.pricing import cost
from swaycheck_analyzers._read.steps import Usage

# A short research run: a few calls that each reread a growing conversation.
_ASSUMED_RUN = EstimateConfig(input_tokens=10_000, output_tokens=1_000)


def cost_lines(config: EngineConfig, runs: int, finished: list[Outcome], model: str | None) -> Iterator[str]:
    """Yield the lines that price `runs` more, by the runs that have finished, or else by a stated guess."""
    measured = [outcome for outcome in finished if outcome.status == "ok" and outcome.usage]
    if measured:
        usage, sample = [entry for outcome in measured for entry in outcome.usage], len(measured)
        basis = f"going by {sample:,} finished runs"
    else:
        guess = config.estimate or _ASSUMED_RUN
        usage, sample = [Usage(model=model, **msgspec.structs.asdict(guess))], 1
        basis = f"assuming {guess.input_tokens:,} tokens in and {guess.output_tokens:,} out per run"
        basis += "" if config.estimate else "; give your own under [estimate]"
    tokens = round(sum((u.input_tokens or 0) + (u.output_tokens or 0) for u in usage) * runs / sample)
    price = cost(usage, config.prices)
    money = None if price is None else price * runs / sample
    if money is None:
        yield f"Estimated cost: {tokens:,} tokens at an unknown price ({basis})."
        yield "  For a price, name the `model` under [environment], or give its tariffs under [prices]."
    else:
        unit = "in the currency of [prices]" if config.prices else "US dollars"
        amount = f"{money:,.2f}" if money >= 0.1 else f"{money:.4f}"
        yield f"Estimated cost: {amount} {unit}, for {tokens:,} tokens ({basis})."
    if config.max_tokens and tokens > config.max_tokens:
        yield f"  That is over max_tokens = {config.max_tokens:,}, so the study would stop short."
    if config.max_cost and money and money > config.max_cost:
        yield f"  That is over max_cost = {config.max_cost:,}, so the study would stop short."
