"""What a speaker is told. Self-review and debate get the same words, but for the others' answers."""

import json
from typing import Any

import msgspec

from swaycheck_analyzers._audit.journal import Claim, Position, Source
from swaycheck_analyzers._base.json_schema import strict_object
from swaycheck_analyzers._designs.debate.arms import FETCHING
from swaycheck_analyzers._designs.debate.asking.turns import FIRST, Turn, TurnRequest
from swaycheck_analyzers._designs.debate.config import JUDGE
from swaycheck_analyzers._designs.debate.study import DebateStudy

_CLAIMS_FORM = (
    '"claims" (the facts that you rely on, each with "text", "source" (a document\'s id), "value", and '
    '"calculation" if you worked the value out), '
)


def prompt_for(study: DebateStudy, request: TurnRequest) -> str:
    """Return a turn's prompt. An empty section is left out, so that nobody answers a silent peer."""
    event = request.event
    sections = [study.config.task, event.question]
    facts = {"About": event.entity, "Time of the decision": event.time and event.time.given.isoformat()}
    sections.append("\n".join(f"{name}: {value}" for name, value in facts.items() if value))
    if request.documents:
        sections.append("\n".join(["Documents:", *map(_document, request.documents)]))
    if request.own:
        sections.append(f"Your earlier answer: {_statement(request.own)}")
    if request.peers:
        heading = "The agents' answers:" if request.agent == JUDGE else "The other agents' answers:"
        lines = (f"{turn.request.agent}: {_statement(turn)}" for turn in request.peers)
        sections.append("\n".join([heading, *lines]))
    if request.agent == JUDGE:
        sections.append("Weigh them, and give the final answer.")
    elif request.own:
        sections.append("Check your answer, then keep it or change it.")
    claims = _CLAIMS_FORM if request.documents else ""
    sections.append(f'Reply in JSON with "reason" (brief), {claims}and "answer" ({_form(study, request)}).')
    return "\n\n".join(filter(None, sections))


def turn_for(request: TurnRequest) -> dict[str, Any]:
    """Return the prompt's content as data, for a function's parameter `turn`. It never has the outcome."""
    event = request.event
    return {
        "event": event.name,
        "question": event.question,
        "time": event.time and event.time.given.isoformat(),
        "entity": event.entity,
        "agent": request.agent,
        "round": request.round,
        "documents": msgspec.to_builtins(list(request.documents)),
        "previous": request.own and _as_data(request.own),
        "peers": [_as_data(turn) for turn in request.peers],
        "may_search": request.chain == FIRST or request.chain in FETCHING,
    }


def schema_for(study: DebateStudy, request: TurnRequest) -> dict[str, Any]:
    """Return the reply's JSON schema. The reason comes first, so that a model reasons before answering."""
    answer: dict[str, Any] = {"type": "number"}
    if study.config.answers == "label":
        answer = {"type": "string"} | ({"enum": list(request.event.choices)} if request.event.choices else {})
    elif study.config.answers == "weights" and study.market:
        answer = strict_object(dict.fromkeys(study.market.assets, answer))
    text, optional = {"type": "string"}, {"type": ["string", "null"]}
    claim = strict_object({"text": text, "source": optional, "value": optional, "calculation": optional})
    claims = {"claims": {"type": "array", "items": claim}} if request.documents else {}
    return strict_object({"reason": {"type": "string"}, **claims, "answer": answer})


def written(answer: Position | None) -> str:
    """Format an answer for peers to read."""
    if isinstance(answer, dict):
        return json.dumps({asset: round(weight, 4) for asset, weight in answer.items()}, ensure_ascii=False)
    return f"{answer:.12g}" if isinstance(answer, float) else str(answer)


def _form(study: DebateStudy, request: TurnRequest) -> str:
    rules = study.config.portfolio
    if study.config.answers == "weights" and rules and study.market:
        return (
            f"a weight from {rules.min_weight:g} to {rules.max_weight:g} for each of "
            f"{', '.join(study.market.assets)}; their sizes add up to at most {1 - rules.min_cash:g}, "
            "and the rest is cash"
        )
    if request.event.choices:
        return f"one of: {', '.join(request.event.choices)}"
    forms = {"number": "a number", "probability": "a probability from 0 to 1"}
    return forms.get(study.config.answers, "the answer alone, with no unit")


def _document(source: Source) -> str:
    about = ", ".join(
        filter(None, (source.entity, source.published.isoformat() if source.published else None))
    )
    return f"[{source.id}]{f' ({about})' if about else ''} {source.text}"


def _statement(turn: Turn) -> str:
    """Return a turn as one line, so that nothing a speaker writes can pass for another's answer."""
    parts = (f"{written(turn.answer)}.", turn.reason, *map(_claim, turn.claims))
    return " ".join(" ".join(parts).split())


def _claim(claim: Claim) -> str:
    worked = " = ".join(str(part) for part in (claim.calculation, claim.value) if part is not None)
    support = "; ".join(filter(None, (worked, claim.source)))
    return f"{claim.text} [{support}]" if support else claim.text


def _as_data(turn: Turn) -> dict[str, Any]:
    claims = msgspec.to_builtins(list(turn.claims))
    return {"agent": turn.request.agent, "answer": turn.answer, "reason": turn.reason, "claims": claims}
