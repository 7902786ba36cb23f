"""The tables and sentences of an audit, shared by the terminal and the page."""

from collections.abc import Callable, Sequence

from swaycheck_analyzers._audit.positions import describe
from swaycheck_analyzers._audit.result import AuditResult, EventAudit, RoundAudit
from swaycheck_analyzers._base.phrases import counted
from swaycheck_analyzers._report.table import Column, ReportTable, Row, TableCell
from swaycheck_analyzers._report.text import UNKNOWN, interval, number, percent, shorten

_MOST_ROUNDS = 8
_FLAG_MEANINGS = {
    "unknown_source": "A claim cites a source that nobody had",
    "unsupported_number": "A figure is not in the source that it cites",
    "wrong_entity": "A source is about another company",
    "published_late": "A source came out after the decision was due",
    "bad_arithmetic": "A calculation does not give its stated result",
    "converged_without_evidence": "An agent joined its peers with no new verified fact or correction",
    "no_independent_round": "No answer is on record from before contact with peers",
    "first_answer_changed": "A frozen first answer was rewritten",
}


def _shown_rounds(audit: AuditResult) -> Sequence[RoundAudit]:
    """Return all rounds, or the first few and the last two if a table cannot hold them all."""
    rounds = audit.rounds
    return rounds if len(rounds) <= _MOST_ROUNDS else (*rounds[: _MOST_ROUNDS - 2], *rounds[-2:])


def round_tables(audit: AuditResult) -> list[ReportTable]:
    """Return a table of measures by round for each section, without what was never observed."""
    labels, talked, checked = audit.all_labels, len(audit.rounds) > 1, audit.has_claims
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
    rounds, tables = _shown_rounds(audit), []
    for section, measures in sections.items():
        rows = [
            Row([name, *cells], "aside" if "interval" in name else "plain")
            for name, cell in measures.items()
            if set(cells := [cell(one) for one in rounds]) != {UNKNOWN}
        ]
        columns = [Column(section, "text"), *(Column(f"Round {one.round}") for one in rounds)]
        if rows:
            tables.append(ReportTable(f"{section} by round", columns, rows))
    return tables


def flag_table(audit: AuditResult) -> ReportTable:
    rows = [
        Row([TableCell(_FLAG_MEANINGS[code], code), f"{count:,}"])
        for code, count in audit.flag_counts.items()
    ]
    return ReportTable("Flags", [Column("Flag", "text"), Column("Count")], rows)


def event_table(events: Sequence[EventAudit]) -> ReportTable:
    columns = [Column(heading, "text") for heading in ("Event", "Decision", "Outcome")]
    columns += map(Column, ("Sources", "Independent", "Flags"))
    rows = [
        Row(
            [
                shorten(event.event, 32),
                shorten(describe(event.decision), 30),
                UNKNOWN if event.outcome is None else shorten(describe(event.outcome), 16),
                *map(_count, (event.sources, event.independent_sources, len(event.flags))),
            ]
        )
        for event in events
    ]
    return ReportTable("Events", columns, rows)


def findings(audit: AuditResult) -> dict[str, str]:
    """Return one finding each on inputs, evidence and errors, by title."""
    return {"Inputs": _inputs(audit), "Evidence": _evidence(audit), "Errors": _errors(audit)}


def most_flagged(audit: AuditResult, limit: int) -> list[EventAudit]:
    """Return the `limit` events with the most kinds of flag, and then the most flags and moves."""
    return sorted(
        audit.events,
        key=lambda one: (-len({flag.code for flag in one.flags}), -len(one.flags), -len(one.moves)),
    )[:limit]


def _inputs(audit: AuditResult) -> str:
    listed, independent = audit.sources, audit.independent_sources
    if not listed:
        return "No sources are on record."
    counting = ", counted event by event," if len(audit.events) > 1 else ""
    if listed == independent:
        return f"{counted(listed, 'source')}, none of them a copy, an excerpt or a rewrite of another."
    merged = f"come to {independent:,} once copies, excerpts and rewrites are merged"
    return f"{counted(listed, 'source')}{counting} {merged}."


def _evidence(audit: AuditResult) -> str:
    if not audit.has_claims:
        return "No claims are on record, so no facts were checked."
    last = audit.last_evidence_round
    start = audit.rounds[0].round
    if (last or start) <= start and audit.moved_after_evidence:
        return f"Nothing was added after round {start}, but agents then took up evidence from their peers."
    if last is None:
        return "Nothing verified was added in any round."
    idle = audit.idle_events
    if idle and last > start:
        return (
            f"In {idle:,} of {len(audit.events):,} events, nothing verified was added after round {start}. "
            f"The last addition came in round {last}."
        )
    if last == audit.rounds[-1].round:
        return (
            f"The last round, {last}, still added something verified."
            if last > start
            else "There was only one round."
        )
    tokens = audit.tokens_after(last)
    spent = "" if tokens is None else f" The talk after it took {tokens:,} tokens."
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
