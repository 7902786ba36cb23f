"""The tables and sentences of an audit, shared by the terminal and the page."""

from collections import Counter
from collections.abc import Callable, Sequence

from swaycheck_analyzers._audit.facts.excerpts import Bearing
from swaycheck_analyzers._audit.journal import Position, Source
from swaycheck_analyzers._audit.minutes import BackedClaim
from swaycheck_analyzers._audit.positions import describe
from swaycheck_analyzers._audit.result import AuditResult, EventAudit, Move, RoundAudit, State
from swaycheck_analyzers._audit.summary import opinions_in
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import counted, did_you_mean, listed, some
from swaycheck_analyzers._report.table import Column, ReportTable, Row, TableCell
from swaycheck_analyzers._report.text import UNKNOWN, interval, number, percent, printable

_STATES: dict[State, TableCell] = {
    "clear": TableCell("clear", tone="good"),
    "flagged": TableCell("flagged", tone="bad"),
    "unchecked": TableCell("could not be checked", tone="unsure"),
}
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
BEARINGS: dict[Bearing, str] = {
    "supports": "Found in",
    "operand": "A figure that it uses is in",
    "same_value": "The same value, perhaps for something else, is in",
    "differs": "A different figure, under a like name, is in",
}
_STATUSES = {
    "verified": TableCell("verified", tone="good"),
    "unverified": TableCell("not verified", tone="unsure"),
    "wrong": TableCell("wrong", tone="bad"),
}
_TERMS = {
    "Round 0": "The answers given before any contact with peers.",
    "Herding": "An agent joins its peers, though nobody has added a verified fact or a correction.",
    "Independent sources": "The sources that are left once copies, excerpts and rewrites count as one.",
}
_SCORED_TERMS = {
    "ρ": "The correlation of errors across events: 0 if the agents err independently, and 1 if together.",
    "Independent opinions (n_eff)": "How many independent agents would average out errors equally well. "
    "It is no count of facts, and no measure of accuracy. It exceeds the number of agents if errors cancel.",
    "Corrected, damaged": "Answers that went from wrong to right, and from right to wrong.",
}


def terms(audit: AuditResult) -> dict[str, str]:
    """Return the meaning of each of our terms that this audit uses."""
    return _TERMS | _SCORED_TERMS if audit.rounds[-1].scored_events else _TERMS


def round_tables(audit: AuditResult, rounds: Sequence[RoundAudit]) -> list[ReportTable]:
    """Return a table of measures by round for each section, without what was never observed."""
    labels, talked, checked = audit.all_labels, len(audit.rounds) > 1, audit.has_claims
    unchecked = sum(one.moved_unchecked for one in audit.rounds)
    judged = unchecked < sum(one.moved for one in audit.rounds)
    tied = any(one.tied for one in audit.rounds)
    sections: dict[str, dict[str, Callable[[RoundAudit], str]]] = {
        "Outputs": {
            "Pairs that agree": lambda one: percent(one.agreement if labels or one.agreement else None),
            "Mean distance between answers": lambda one: _figure(None if labels else one.disagreement),
            "Unreadable answers": lambda one: _count(one.invalid or None),
            "Changed their answer": lambda one: _count(one.moved if talked else None),
            "… with no new evidence": lambda one: _count(one.moved_without_evidence if judged else None),
            "… that could not be checked": lambda one: _count(one.moved_unchecked if unchecked else None),
            "Tied votes": lambda one: _count(one.tied if tied else None),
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


def event_table(events: Sequence[EventAudit]) -> ReportTable:
    columns = [Column(heading, "text") for heading in ("Event", "Decision", "Outcome")]
    columns += map(Column, ("Sources", "Independent, by the last round", "Flags"))
    rows = [
        Row(
            [
                event.event,
                decision(event),
                UNKNOWN if event.outcome is None else describe(event.outcome),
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


def in_full(answer: Position | None) -> str:
    """Return a statement's answer, with every asset of a portfolio."""
    if isinstance(answer, dict):
        return ", ".join(f"{asset} {100 * weight:.4g}%" for asset, weight in answer.items())
    return "no readable answer" if answer is None else describe(answer)


def basis_of(move: Move) -> str:
    """Return a sentence on whom a change of answer went towards, and what came before it."""
    basis = {
        "evidence": f"after this evidence: {move.evidence}",
        "none": "with no new evidence.",
        "alone": "without hearing a peer.",
        "unchecked": "and the record does not show whether evidence came first.",
    }[move.basis]
    towards = f" towards {listed(move.towards)}" if move.towards else ""
    return f"It changed its answer{towards}, {basis}"


def status_of(claim: BackedClaim) -> TableCell:
    status = _STATUSES[claim.checked.status]
    return TableCell(status.text + ", new" * claim.checked.new, tone=status.tone)


def wording_of(claim: BackedClaim) -> str:
    """Return a claim with its value and its calculation, where its text does not give them."""
    if own := claim.sentence:
        return f"“{own.before}[{own.marked}]{own.after}”"
    text, made = claim.checked.text, claim.made
    if made is None:
        return text
    value = f"{made.value:.15g}" if isinstance(made.value, float) else made.value
    given = {"calculation": made.calculation, "value": value}
    parts = [f"{name}: {part}" for name, part in given.items() if part is not None and str(part) not in text]
    return f"{text} ({'; '.join(parts)})" if parts else text


def about(source: Source) -> str:
    """Return a source's address, company and date, as far as they are known."""
    parts = (
        None if source.url == source.id else source.url,
        f"about {source.entity}" if source.entity else None,
        f"published {source.published.isoformat()}" if source.published else None,
    )
    return ", ".join(filter(None, parts))


def findings(audit: AuditResult) -> list[tuple[str, TableCell | None, str]]:
    """Return the title, state and finding of each of the audit's questions."""
    return [
        ("Independence", _STATES[audit.checks.independence], _inputs(audit)),
        ("Verification", _STATES[audit.checks.verification], _evidence(audit)),
        ("Herding", _STATES[audit.checks.herding], _herding(audit)),
        ("Errors", None, _errors(audit)),
    ]


def most_flagged(audit: AuditResult) -> list[EventAudit]:
    """Return the events: first those with the most kinds of flag, then the most flags and moves."""
    return sorted(
        audit.events,
        key=lambda one: (-len({flag.code for flag in one.flags}), -len(one.flags), -len(one.moves)),
    )


def named_events(audit: AuditResult, names: Sequence[str]) -> list[EventAudit]:
    """Return the events with these names, as they are written or as reports show them."""
    known = {printable(one.event): one for one in audit.events} | {one.event: one for one in audit.events}
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known, otherwise=f"The events are {some(known)}.")
            raise InputError(f'There is no event "{name}". {hint}')
    return [known[name] for name in dict.fromkeys(names)]


def _inputs(audit: AuditResult) -> str:
    events, sentences = audit.events, []
    given = sum(one.sources for one in events)
    distinct = sum(len(one.source_families) for one in events)
    last = audit.rounds[-1].round
    sources = counted(given, "source") + (" in all events" if len(events) > 1 else "")
    sources = f"{'By' if last else 'In'} round {last}, the agents had {sources}"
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
        sentences.append(
            f"{sources}. They come to {distinct:,} once copies, excerpts and rewrites are merged."
        )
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
    ends = [one for one in ([last] if last is first else [first, last]) if one.rho is not None]
    if ends:
        figures = listed(f"{number(one.rho)} in round {one.round}" for one in ends)
        sentences.append(f"The correlation of errors was {figures}.")
    if worth := listed(filter(None, map(opinions_in, ends))):
        sentences.append(f"The votes were worth {worth}.")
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
