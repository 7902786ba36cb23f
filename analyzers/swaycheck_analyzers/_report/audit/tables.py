"""The tables and sentences of an audit, shared by the terminal and the page."""

from collections import Counter
from collections.abc import Callable, Sequence

from swaycheck_analyzers._audit.positions import describe
from swaycheck_analyzers._audit.result import AuditResult, EventAudit, EventRound, RoundAudit, State
from swaycheck_analyzers._base.phrases import counted, listed
from swaycheck_analyzers._report.table import Column, ReportTable, Row, TableCell
from swaycheck_analyzers._report.text import UNKNOWN, interval, number, percent, shorten

_STATES: dict[State, TableCell] = {
    "clear": TableCell("clear", tone="good"),
    "flagged": TableCell("flagged", tone="bad"),
    "unchecked": TableCell("could not be checked", tone="unsure"),
}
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


def round_tables(audit: AuditResult, rounds: Sequence[RoundAudit]) -> list[ReportTable]:
    """Return a table of measures by round for each section, without what was never observed."""
    labels, talked, checked = audit.all_labels, len(audit.rounds) > 1, audit.has_claims
    unchecked = sum(one.moved_unchecked for one in audit.rounds)
    judged = unchecked < sum(one.moved for one in audit.rounds)
    sections: dict[str, dict[str, Callable[[RoundAudit], str]]] = {
        "Outputs": {
            "Pairs that agree": lambda one: percent(one.agreement if labels or one.agreement else None),
            "Mean distance between answers": lambda one: _figure(None if labels else one.disagreement),
            "Unreadable answers": lambda one: _count(one.invalid or None),
            "Changed their answer": lambda one: _count(one.moved if talked else None),
            "… with no new evidence": lambda one: _count(one.moved_without_evidence if judged else None),
            "… that could not be checked": lambda one: _count(one.moved_unchecked if unchecked else None),
            "Tied votes": lambda one: _count(one.tied or None),
        },
        "Facts": {
            "Verified": lambda one: _count(one.verified if checked else None),
            "… and new": lambda one: _count(one.new_evidence if checked else None),
            "Could not be checked": lambda one: _count(one.unverified if checked else None),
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
    tables = []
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
                shorten(decision(event), 30),
                UNKNOWN if event.outcome is None else shorten(describe(event.outcome), 16),
                *map(_count, (event.sources, event.independent_sources, len(event.flags))),
            ]
        )
        for event in events
    ]
    return ReportTable("Events", columns, rows)


def decision(event: EventAudit) -> str:
    """Return the final answer, or the labels that are tied."""
    tied = () if event.decided_by else event.rounds[-1].tied
    return f"tie of {listed(map(describe, tied))}" if tied else describe(event.decision)


def positions_table(event: EventAudit) -> ReportTable:
    """Return every agent's answer in every round, with the changes marked."""
    moved = {(move.agent, move.round) for move in event.moves}

    def cell(agent: str, held: EventRound) -> str | TableCell:
        answer = held.answers.get(agent)
        text = describe(answer) if answer is not None else "unread" if agent in held.answers else UNKNOWN
        return TableCell(text, tone="neutral") if (agent, held.round) in moved else text

    rows = [Row([agent, *(cell(agent, one) for one in event.rounds)]) for agent in event.rounds[-1].answers]
    votes = (
        "tie" if one.tied else UNKNOWN if one.vote is None else describe(one.vote) for one in event.rounds
    )
    columns = [Column("Agent", "text"), *(Column(f"Round {one.round}", "text") for one in event.rounds)]
    return ReportTable("Positions by round", columns, [*rows, Row(["The vote", *votes], "strong")])


def findings(audit: AuditResult) -> list[tuple[str, TableCell | None, str]]:
    """Return the title, state and finding of each of the audit's questions."""
    return [
        ("Independence", _STATES[audit.checks.independence], _inputs(audit)),
        ("Verification", _STATES[audit.checks.verification], _evidence(audit)),
        ("Herding", _STATES[audit.checks.herding], _herding(audit)),
        ("Errors", None, _errors(audit)),
    ]


def most_flagged(audit: AuditResult, limit: int) -> list[EventAudit]:
    """Return the `limit` events with the most kinds of flag, and then the most flags and moves."""
    return sorted(
        audit.events,
        key=lambda one: (-len({flag.code for flag in one.flags}), -len(one.flags), -len(one.moves)),
    )[:limit]


def _inputs(audit: AuditResult) -> str:
    events, sentences = audit.events, []
    given = sum(one.sources for one in events)
    distinct = sum(len(one.source_families) for one in events)
    sources = counted(given, "source") + (" in all events" if len(events) > 1 else "")
    if shared := sum(one.one_input for one in events):
        sentences.append(
            "All agents had one input" + (f" in {counted(shared, 'event')}." if len(events) > 1 else ".")
        )
    if not given:
        sentences.append("No sources are on record.")
    elif any(one.sources and one.independent_sources is None for one in events):
        sentences.append(f"{sources}. Some have no text or share an id, so copies could not be ruled out.")
    elif given == distinct:
        sentences.append(f"{sources}, and no copy, excerpt or rewrite was found.")
    else:
        sentences.append(f"{sources} come to {distinct:,} once copies, excerpts and rewrites are merged.")
    if "no_independent_round" in audit.flag_counts:
        sentences.append("Not every first answer was given before contact with peers.")
    return " ".join(sentences)


def _herding(audit: AuditResult) -> str:
    bases = Counter(move.basis for event in audit.events for move in event.moves)
    if flagged := audit.flag_counts.get("converged_without_evidence"):
        changes = counted(bases.total(), "change")
        return f"In {flagged:,} of {changes}, an agent joined its peers with no new evidence."
    if bases["unchecked"]:
        return f"The record does not show whether {counted(bases['unchecked'], 'change')} followed evidence."
    if audit.checks.herding == "unchecked":
        return "Some answers are unread or were never given alone, so a change could have been missed."
    return "No agent joined its peers without new evidence." if bases else "No answer changed."


def _evidence(audit: AuditResult) -> str:
    claims = Counter(claim.status for event in audit.events for claim in event.claims)
    if not claims:
        return "No claims are on record, so no facts were checked."
    return (
        f"{counted(claims.total(), 'claim')}: {claims['verified']:,} verified, {claims['wrong']:,} wrong, "
        f"and {claims['unverified']:,} could not be checked. {_additions(audit)}"
    )


def _additions(audit: AuditResult) -> str:
    last = audit.last_evidence_round
    start = audit.rounds[0].round
    if (last or start) <= start and audit.moved_after_evidence:
        return f"Nothing was added after round {start}, but agents took up facts or corrections."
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
        if first.tied:
            sentences.append(f"Round {first.round} had {counted(first.tied, 'tie')}, scored as a fair draw.")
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
