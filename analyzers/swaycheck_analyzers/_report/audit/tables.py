"""The figures of an audit as text, shared by the terminal and the page."""

from collections.abc import Callable, Sequence

from swaycheck_analyzers._audit.result import AuditResult, EventAudit, RoundAudit
from swaycheck_analyzers._base.phrases import counted
from swaycheck_analyzers._report.text import UNKNOWN, interval, number, percent

MOST_ROUNDS = 8
FLAG_MEANINGS = {
    "unknown_source": "A claim cites a source that nobody had",
    "unsupported_number": "A figure is not in the source that it cites",
    "wrong_entity": "A source is about another company",
    "published_late": "A source came out after the decision was due",
    "bad_arithmetic": "A calculation does not give its stated result",
    "converged_without_evidence": "An agent joined its peers with no new verified fact or correction",
    "no_independent_round": "No answer is on record from before contact with peers",
    "first_answer_changed": "A frozen first answer was rewritten",
}


def shown_rounds(audit: AuditResult) -> Sequence[RoundAudit]:
    """The first and the last few, where a table cannot hold them all."""
    rounds = audit.rounds
    return rounds if len(rounds) <= MOST_ROUNDS else (*rounds[: MOST_ROUNDS - 2], *rounds[-2:])


def round_table(audit: AuditResult) -> dict[str, list[tuple[str, list[str]]]]:
    """By section, each measure with its value in each round. What was never observed is left out."""
    labels = all(event.kind == "label" for event in audit.events)
    talked = len(audit.rounds) > 1
    checked = any(event.claims for event in audit.events)
    sections: dict[str, dict[str, Callable[[RoundAudit], str]]] = {
        "Outputs": {
            "Pairs that agree": lambda one: percent(one.agreement if labels or one.agreement else None),
            "Mean distance between answers": lambda one: _figure(None if labels else one.disagreement),
            "Unreadable answers": lambda one: _count(one.invalid or None),
            "Changed their answer": lambda one: _count(one.moved if talked else None),
            "… with no new evidence": lambda one: _count(one.moved_without_evidence if talked else None),
        },
        "Facts": {
            "Verified": lambda one: _count(one.verified if checked else None),
            "… and new": lambda one: _count(one.new_evidence if checked else None),
            "Unverified": lambda one: _count(one.unverified if checked else None),
            "Wrong": lambda one: _count(one.wrong if checked else None),
        },
        "Errors": {
            "One agent is right": lambda one: percent(one.agent_accuracy),
            "The vote is right": lambda one: percent(one.vote_accuracy),
            "Some agent is right": lambda one: percent(one.any_correct),
            "All give one wrong answer": lambda one: percent(one.unanimous_wrong),
            "One agent's error (RMS)": lambda one: _figure(one.agent_rmse),
            "The mean's error (RMS)": lambda one: _figure(one.vote_rmse),
            "Shared bias": lambda one: _figure(one.bias),
            "… 95% interval of the bias": lambda one: " to ".join(map(_figure, one.bias_ci or [None])),
            "Correlation of errors (ρ)": lambda one: number(one.rho),
            "… 95% interval of ρ": lambda one: interval(one.rho_ci),
            "Independent opinions (n_eff)": lambda one: number(one.n_eff),
            "… 95% interval of n_eff": _opinions,
            "Corrected since round 0": lambda one: _count(one.corrected if talked else None),
            "Damaged since round 0": lambda one: _count(one.damaged if talked else None),
        },
        "Cost": {
            "Input tokens": lambda one: _count(one.bill.input_tokens),
            "Output tokens": lambda one: _count(one.bill.output_tokens),
            "At list prices": lambda one: _money(one.bill.cost),
            "Seconds, summed over turns": lambda one: number(
                one.bill.latency_ms and one.bill.latency_ms / 1000, 1
            ),
        },
    }
    table = {}
    for section, measures in sections.items():
        rows = [(name, [cell(one) for one in shown_rounds(audit)]) for name, cell in measures.items()]
        if observed := [row for row in rows if set(row[1]) != {UNKNOWN}]:
            table[section] = observed
    return table


def findings(audit: AuditResult) -> dict[str, str]:
    """A sentence each on inputs, evidence and errors, which are three separate matters."""
    return {"Inputs": _inputs(audit.events), "Evidence": _evidence(audit), "Errors": _errors(audit)}


def most_telling(audit: AuditResult, limit: int) -> list[EventAudit]:
    """The events with the most kinds of flag, and then the most flags and moves."""
    return sorted(
        audit.events,
        key=lambda one: (-len({flag.code for flag in one.flags}), -len(one.flags), -len(one.moves)),
    )[:limit]


def _inputs(events: Sequence[EventAudit]) -> str:
    listed, independent = sum(one.sources for one in events), sum(one.independent_sources for one in events)
    if not listed:
        return "No sources are on record."
    counting = ", counted event by event," if len(events) > 1 else ""
    if listed == independent:
        return f"{counted(listed, 'source')}, none of them a copy, an excerpt or a rewrite of another."
    merged = f"come to {independent:,} once copies, excerpts and rewrites are merged"
    return f"{counted(listed, 'source')}{counting} {merged}."


def _evidence(audit: AuditResult) -> str:
    if not any(event.claims for event in audit.events):
        return "No claims are on record, so no facts were checked."
    last = audit.last_evidence_round
    start = audit.rounds[0].round
    if (last or start) <= start and any(move.evidence for event in audit.events for move in event.moves):
        return f"Nothing was added after round {start}, but agents then took up evidence from their peers."
    if last is None:
        return "Nothing verified was added in any round."
    later = [one.bill for one in audit.rounds if one.round > last]
    idle = sum((event.last_evidence_round or start) <= start for event in audit.events)
    if idle and last > start:
        return (
            f"In {idle:,} of {len(audit.events):,} events, nothing verified was added after round {start}. "
            f"The last addition came in round {last}."
        )
    if not later:
        return (
            f"The last round, {last}, still added something verified."
            if last > start
            else "There was only one round."
        )
    tokens = [count for one in later for count in (one.input_tokens, one.output_tokens)]
    spent = "" if None in tokens else f" The talk after it took {sum(filter(None, tokens)):,} tokens."
    return f"Nothing verified was added after round {last}.{spent}"


def _errors(audit: AuditResult) -> str:
    first, last = audit.rounds[0], audit.rounds[-1]
    if not last.scored_events:
        return "Without outcomes, dependence cannot be measured. Agreement alone does not show it."
    sentences = []
    if first.any_correct is not None:
        sentences.append(
            f"A right answer was on the table in round {first.round} in {percent(first.any_correct)} of "
            f"{counted(first.scored_events, 'event')}. The vote then was right in "
            f"{percent(first.vote_accuracy)}, and the final decision in {percent(audit.decision_accuracy)}."
        )
    if last.bias is not None:
        sentences.append(f"The shared bias, which averaging does not remove, is {_figure(last.bias)}.")
    if first.rho is not None and last is not first and last.rho is not None:
        sentences.append(f"The correlation of errors went from {number(first.rho)} to {number(last.rho)}.")
    elif last.rho is not None:
        sentences.append(f"Errors correlate at {number(last.rho)}.")
    return " ".join(sentences) or "There are too few outcomes to measure dependence."


def _count(count: int | None) -> str:
    return UNKNOWN if count is None else f"{count:,}"


def _figure(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:z,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:z.3g}"


def _money(dollars: float | None) -> str:
    return UNKNOWN if dollars is None else f"${number(dollars, 2 if dollars >= 0.1 else 4)}"


def _opinions(one: RoundAudit) -> str:
    if one.n_eff_ci is None:
        return UNKNOWN
    fewest, most = one.n_eff_ci
    return f"{number(fewest)} or more" if most is None else interval((fewest, most))
