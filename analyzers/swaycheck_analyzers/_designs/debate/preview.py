"""What a debate study would ask and cost, and whether it could show anything, before any of it is spent."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import msgspec

from swaycheck_analyzers._designs.debate.arms import CHAIN_OF, EQUAL_WEIGHT, arms_of, first_request
from swaycheck_analyzers._designs.debate.asking.prompts import prompt_for
from swaycheck_analyzers._designs.debate.asking.turns import FIRST
from swaycheck_analyzers._designs.debate.caveats import training_caveats
from swaycheck_analyzers._designs.debate.config import JUDGE
from swaycheck_analyzers._designs.debate.design import DebateDesign
from swaycheck_analyzers._designs.debate.own.config import SystemConfig
from swaycheck_analyzers._designs.debate.own.design import question_for
from swaycheck_analyzers._designs.debate.pilot import PILOT_EVENTS
from swaycheck_analyzers._designs.debate.scoring.period import blocks_of, is_settled
from swaycheck_analyzers._engine.config import EstimateConfig
from swaycheck_analyzers._engine.design import dry_run
from swaycheck_analyzers._engine.jobs import Outcome
from swaycheck_analyzers._engine.preview import cost_lines
from swaycheck_analyzers._stats.gain import FEWEST_BLOCKS

_CHARACTERS_PER_TOKEN, _REPLY_TOKENS = 4, 200
_SHOWN_CHARACTERS = 1500
_FEW_EVENTS = 100


def preview(design: DebateDesign, out: Path | None) -> Iterator[str]:
    """Yield the lines of `--dry-run`. Agents are imported but not called, and nothing is written."""
    study, periods, events, finished = design.study, design.periods, design.events, dry_run(design, out)
    config = study.config
    yield f"Arms: {', '.join(arms_of(config) + [EQUAL_WEIGHT] * bool(config.portfolio))}."
    if isinstance(config, SystemConfig):
        speaker, prompt = config.system, question_for(study, events[0])
        yield from _system_runs(config, len(events), finished)
    else:
        speaker = config.names[0]
        prompt = prompt_for(study, first_request(study, events[0], speaker))
        yield from _turn_runs(design, finished)
    for name, period in periods.items():
        blocks = len(set(blocks_of(period, config.horizon_days)))
        settled = sum(is_settled(study, event) for event in period)
        yield (
            f"Events ({name.replace('_', '-')}): {len(period):,}; independent blocks: {blocks:,}; "
            f"ready to score: {settled:,}."
        )
        if blocks < FEWEST_BLOCKS:
            yield f"  An interval needs {FEWEST_BLOCKS} blocks, so expect no conclusion."
        elif len(period) < _FEW_EVENTS:
            yield "  So few events can show only a large effect."
    if study.store.documents:
        handed = (
            f"{name} {fmean(len(study.store.handed(one, name)) for one in events):.3g}"
            for name in config.names
        )
        yield f"Documents handed out per event: {', '.join(handed)}."
    for notice in (*training_caveats(study, events, {}), *study.notices):
        yield f"warning: {notice.message}"
    yield f"The first prompt, for {speaker}:"
    yield from (f"  {line}" for line in prompt[:_SHOWN_CHARACTERS].splitlines())


def _turn_runs(design: DebateDesign, finished: list[Outcome]) -> Iterator[str]:
    study, events, config = design.study, design.events, design.study.config
    arms, agents = arms_of(config), config.names
    chains = len({CHAIN_OF[arm] for arm in arms} - {FIRST})
    rulings = 1 + min(len(study.budgets), config.rounds) if JUDGE in config.speakers else 0
    turns = len(events) * config.repeats * (len(agents) * (1 + chains * config.rounds) + rulings)
    yield (
        f"{'At most ' if config.budgets else ''}{turns:,} runs, one for each turn. Events: {len(events):,}; "
        f"agents: {len(agents)}; rounds: {config.rounds}; repeats: {config.repeats}."
        + (f" {len(finished):,} have finished." if finished else "")
    )
    prompts = [prompt_for(study, first_request(study, event, agents[0])) for event in events]
    read = sum(map(len, prompts)) // len(prompts) // _CHARACTERS_PER_TOKEN + _REPLY_TOKENS * len(agents) // 2
    guess = config.estimate or EstimateConfig(input_tokens=read, output_tokens=_REPLY_TOKENS)
    model = (
        config.agent[0].model
        or config.arguments.get("model")
        or (config.environment and config.environment.model)
    )
    estimated = msgspec.structs.replace(config, estimate=guess)
    yield from cost_lines(estimated, max(turns - len(finished), 0), finished, str(model) if model else None)


def _system_runs(config: SystemConfig, events: int, finished: list[Outcome]) -> Iterator[str]:
    runs = events * config.repeats * len(arms_of(config))
    yield (
        f"{runs:,} runs, each a whole debate. Events: {events:,}; repeats: {config.repeats}."
        + (f" {len(finished):,} have finished." if finished else "")
    )
    yield f"Debaters: {', '.join(config.debaters)}. They are checked on {PILOT_EVENTS} events first."
    model = config.environment.model if config.environment else None
    yield from cost_lines(config, max(runs - len(finished), 0), finished, model)
