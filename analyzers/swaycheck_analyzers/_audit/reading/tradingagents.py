"""A journal from the state logs that TradingAgents writes (`full_states_log_*.json`)."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from swaycheck_analyzers._audit.journal import Role, Source, Statement
from swaycheck_analyzers._audit.times import as_time_or_day
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read.answers.parse import parse_answer
from swaycheck_analyzers._read.tables.cells import as_text

_TURN = re.compile(r"^((?:Bull|Bear|Aggressive|Risky|Conservative|Safe|Neutral) Analyst):", re.MULTILINE)
_STATE_KEYS = {"company_of_interest", "final_trade_decision"}


def states_in(document: object) -> list[dict[str, Any]]:
    """Return the decisions in a log, which holds one state or several by date. Other JSON has none."""
    if not isinstance(document, dict):
        return []
    candidates = [document, *document.values()]
    return [one for one in candidates if isinstance(one, dict) and one.keys() >= _STATE_KEYS]


def read_state(state: dict[str, Any], place: str, taken: Counter[str]) -> Iterator[Statement]:
    """Yield one event's statements. `taken` counts the events so far, as one may have been run twice.

    The stages follow each other: bull against bear, the research manager, the trader, the risk debate and the
    portfolio manager, who decides. Each pass of a debate, and each other stage, is a round.
    """
    entity, day = as_text(state["company_of_interest"]), as_text(state.get("trade_date"))
    try:
        due = as_time_or_day(day) if day else None
    except ValueError as error:
        raise InputError(f"{place}, trade_date: {day!r} {error}.") from None
    name = " ".join(filter(None, (entity, day)))
    taken[name] += 1
    reports = tuple(
        Source(key, text, entity=entity)
        for key, value in state.items()
        if key.endswith("_report") and (text := as_text(value))
    )
    research, risk = (_part(state, key) for key in ("investment_debate_state", "risk_debate_state"))
    stages = [
        *_passes(as_text(research.get("history"))),
        [("Research Manager", as_text(state.get("investment_plan") or research.get("judge_decision")))],
        [("Trader", as_text(state.get("trader_investment_decision") or state.get("trader_investment_plan")))],
        *_passes(as_text(risk.get("history"))),
    ]
    stages = [stage for stage in stages if any(text for _, text in stage)]
    stages.append([("Portfolio Manager", as_text(state["final_trade_decision"]))])
    spoken: dict[str, None] = {}
    for number, stage in enumerate(stages):
        for agent, text in stage:
            answer = parse_answer(text).recommendation if text else None
            role: Role = "advocate" if agent.endswith("Analyst") and answer is None else "voter"
            yield Statement(
                event=name if taken[name] == 1 else f"{name} ({taken[name]})",
                agent=agent,
                round=number,
                answer=answer,
                time=due,
                entity=entity,
                sources=reports,
                text=text,
                read=tuple(peer for peer in spoken if peer != agent),
                role="judge" if stage is stages[-1] else role,
                written=text,
            )
            spoken[agent] = None


def _part(state: dict[str, Any], key: str) -> dict[str, Any]:
    part = state.get(key)
    return part if isinstance(part, dict) else {}


def _passes(history: str | None) -> list[list[tuple[str, str | None]]]:
    pieces = _TURN.split(history or "")
    passes: list[list[tuple[str, str | None]]] = []
    for agent, text in zip(pieces[1::2], pieces[2::2], strict=True):
        if passes and passes[-1][-1][0] == agent:  # a model that writes its own name first
            passes[-1][-1] = agent, f"{passes[-1][-1][1]}\n{text.strip()}"
            continue
        if not passes or agent in dict(passes[-1]):
            passes.append([])
        passes[-1].append((agent, text.strip()))
    return passes
