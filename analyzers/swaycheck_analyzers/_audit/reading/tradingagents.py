"""A journal from TradingAgents: its state logs (`full_states_log_*.json`), or the traces of its graph."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from swaycheck_analyzers._audit.journal import Journal, Source, Statement
from swaycheck_analyzers._audit.reading.answers import DeclaredAnswer, as_position
from swaycheck_analyzers._audit.reading.turns import TracedTurn
from swaycheck_analyzers._audit.times import as_time_or_day
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read.answers.parse import parse_answer
from swaycheck_analyzers._read.dialects.values import mapping
from swaycheck_analyzers._read.tables.cells import as_text

Turn = tuple[str, str | None]  # a speaker and its words
_TURN = re.compile(r"^((?:Bull|Bear|Aggressive|Risky|Conservative|Safe|Neutral) Analyst):", re.MULTILINE)
_STATE_KEYS = {"company_of_interest", "final_trade_decision"}
_MANAGER, _TRADER, _DECIDER = _JUDGES = ("Research Manager", "Trader", "Portfolio Manager")
_STAGES = {"Bull Analyst": 1, "Bear Analyst": 1, _MANAGER: 2, _TRADER: 3, _DECIDER: 5}  # the rest debate risk
# The graph's nodes, under the names that a state log has for them or for what they write.
_SPEAKERS = {"Bull Researcher": "Bull Analyst", "Bear Researcher": "Bear Analyst", "Risk Judge": _DECIDER}
_REPORTS = {
    "Market Analyst": "market_report",
    "Social Analyst": "sentiment_report",
    "Sentiment Analyst": "sentiment_report",
    "News Analyst": "news_report",
    "Fundamentals Analyst": "fundamentals_report",
}
# The line with which its agents are told to stop. A report that holds nothing else is empty.
_SIGN_OFF = re.compile(r"\W*FINAL TRANSACTION PROPOSAL\W+\w+\W*", re.IGNORECASE)
_TICKER = re.compile(r"(?:to analyze is|want to (?:look at|analyze) is) `?([\w.^=-]*\w)")
_DATE = re.compile(r"(?:current|Today's) date is (\d{4}-\d\d-\d\d)")


def states_in(document: object) -> list[dict[str, Any]]:
    """Return the decisions in a log, which holds one state or several by date. Other JSON has none."""
    if not isinstance(document, dict):
        return []
    candidates = [document, *document.values()]
    return [one for one in candidates if isinstance(one, dict) and one.keys() >= _STATE_KEYS]


def read_state(state: dict[str, Any], place: str, journal: Journal, declared: DeclaredAnswer | None) -> None:
    """Add the statements of one decision in a state log."""
    research, risk = (mapping(state.get(key)) for key in ("investment_debate_state", "risk_debate_state"))
    plan = as_text(state.get("investment_plan") or research.get("judge_decision"))
    proposal = as_text(state.get("trader_investment_decision") or state.get("trader_investment_plan"))
    turns = [
        *_turns_in(as_text(research.get("history"))),
        *(turn for turn in ((_MANAGER, plan), (_TRADER, proposal)) if turn[1]),
        *_turns_in(as_text(risk.get("history"))),
        (_DECIDER, as_text(state["final_trade_decision"])),
    ]
    entity, day = as_text(state["company_of_interest"]), as_text(state.get("trade_date"))
    try:
        due = as_time_or_day(day) if day else None
    except ValueError as error:
        raise InputError(f"{place}, trade_date: {day!r} {error}.") from None
    reports = {key: as_text(value) for key, value in state.items() if key.endswith("_report")}
    event = Statement(
        journal.new_event(" ".join(filter(None, (entity, day)))), "", 0, None, time=due, entity=entity
    )
    journal.statements.extend(_statements(event, reports, turns, declared))


def is_its_graph(turns: Sequence[TracedTurn]) -> bool:
    """Return whether an event's turns are one run of the TradingAgents graph."""
    names = [turn.name for turn in turns]
    return {"Bull Researcher", "Bear Researcher"} <= set(names) and names.count(_TRADER) == 1


def read_graph(
    name: str, turns: Sequence[TracedTurn], journal: Journal, declared: DeclaredAnswer | None
) -> None:
    """Add the statements that the run's state log would give, with their bills."""
    told = "\n".join(text for turn in turns for text in turn.instructions)
    ticker, day = (found and found[1] for found in (_TICKER.search(told), _DATE.search(told)))
    first = turns[0]
    if first.label("event") is None and ticker and day:
        name = journal.new_event(f"{ticker} {day}")
    event = Statement(
        name,
        "",
        0,
        None,
        outcome=first.label_as("outcome", as_position, name),
        time=first.label_as("time", as_time_or_day, name) or (as_time_or_day(day) if day else None),
        entity=as_text(first.label("entity")) or ticker,
    )
    reports = {_REPORTS[turn.name]: _words(turn) for turn in turns if turn.name in _REPORTS}
    speaking = [turn for turn in turns if turn.name not in _REPORTS and not turn.leads]
    spoken = [(_SPEAKERS.get(turn.name, turn.name), _words(turn)) for turn in speaking]
    if spoken[-1][0] != _DECIDER:  # the run broke off, so nothing was decided
        spoken.append((_DECIDER, None))
    statements = list(_statements(event, reports, spoken, declared))
    analysts = [turn for turn in turns if turn.calls and (turn.leads or turn.name in _REPORTS)]
    for at, turn in enumerate(speaking):
        billed = [turn] if at else [*analysts, turn]  # the reports are a cost of the first round
        known = all(one.usage is not None for one in billed)
        statements[at] = replace(
            statements[at],
            answer=None if turn.is_cut else statements[at].answer,
            usage=tuple(usage for one in billed for usage in one.usage or ()) if known else None,
            latency_ms=sum(one.latency_ms for one in billed),
        )
    journal.statements += statements


def _words(turn: TracedTurn) -> str | None:
    """Return a node's reply. A structured one has a line for each key, as TradingAgents writes it out."""
    if isinstance(turn.result, dict):
        lines = (f"{key.replace('_', ' ').title()}: {value}" for key, value in turn.result.items() if value)
        return "\n\n".join(lines)
    return as_text(turn.result)


def _statements(
    event: Statement,
    reports: Mapping[str, str | None],
    turns: Sequence[Turn],
    declared: DeclaredAnswer | None,
) -> Iterator[Statement]:
    """Yield a statement for each turn. Each pass of a debate, and each ruling, is a round."""
    written = {key: text for key, text in reports.items() if text and not _SIGN_OFF.fullmatch(text)}
    sources = tuple(Source(key, text, entity=event.entity) for key, text in written.items())
    texts = [text for _, text in turns]
    answers = declared.read(texts) if declared else [parse_answer(text).recommendation for text in texts]
    rounds: dict[str, int] = {}
    number = 0
    for at, ((agent, text), answer) in enumerate(zip(turns, answers, strict=True)):
        if at and (rounds.get(agent) == number or _STAGES.get(agent) != _STAGES.get(turns[at - 1][0])):
            number += 1
        yield replace(
            event,
            agent=agent,
            round=number,
            answer=answer,
            sources=sources,
            text=text,
            read=tuple(peer for peer in rounds if peer != agent),
            role="judge" if agent in _JUDGES else "voter",
            written=text,
        )
        rounds[agent] = number


def _turns_in(history: str | None) -> Iterable[Turn]:
    pieces = _TURN.split(history or "")
    turns: list[Turn] = []
    for agent, text in zip(pieces[1::2], pieces[2::2], strict=True):
        if turns and turns[-1][0] == agent:  # a model that writes its own name first
            turns[-1] = agent, f"{turns[-1][1]}\n{text.strip()}"
        else:
            turns.append((agent, text.strip()))
    return turns
