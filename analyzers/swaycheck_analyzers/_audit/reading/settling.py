"""Settles what only the whole journal shows: one spelling for each name and answer, rounds and judges."""

from msgspec.structs import replace

from swaycheck_analyzers._audit.journal import Journal, Position, Statement
from swaycheck_analyzers._audit.reading.answers import DeclaredAnswer
from swaycheck_analyzers._audit.reading.labels import settle_labels
from swaycheck_analyzers._audit.reading.speakers import mark_judges
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import some
from swaycheck_analyzers._read.tables.cells import common_spellings, label_key

_NOT_YET = frozenset({"tbd", "tba", "tbc", "pending", "unknown", "unresolved", "not yet", "not known", "?"})
_AS_BEFORE = frozenset({"same", "the same", "as before", "same as before", "ditto", "unchanged", "no change"})


def settle(journal: Journal, declared: DeclaredAnswer | None) -> None:
    """Rewrite the journal's statements in the terms in which they are compared."""
    _spell_events(journal)
    _count_from_zero(journal)
    if declared:
        journal.statements = [_with_declared_outcome(one, declared) for one in journal.statements]
    else:
        _forget_open_outcomes(journal)
        _repeat_answers(journal)
        journal.statements = settle_labels(journal.statements)
    journal.statements = mark_judges(journal.statements, journal.assumptions)


def _spell_events(journal: Journal) -> None:
    frozen = {label_key(name): name for name in journal.frozen}  # an earlier audit's hashes hold its spelling
    spellings = {
        name: frozen.get(label_key(usual), usual)
        for name, usual in common_spellings(one.event for one in journal.statements).items()
        if usual
    }
    journal.statements = [
        one if spellings[one.event] == one.event else replace(one, event=spellings[one.event])
        for one in journal.statements
    ]


def _count_from_zero(journal: Journal) -> None:
    """Lower each round by one if no debate has a round 0, unless the journal shows that it was left out."""
    debating = [one for one in journal.statements if one.role == "voter"]
    if journal.states_format or min((one.round for one in debating), default=0) != 1:
        return
    if max(one.planned_rounds or 0 for one in debating) > max(one.round for one in debating):
        return
    journal.statements = [replace(one, round=max(one.round - 1, 0)) for one in journal.statements]
    message = (
        "The rounds are counted from 1, so your round 1 is round 0 here. Whether its answers were given "
        "before any contact could not be checked."
    )
    journal.notices.append(Notice("contact_unobserved", message))


def _forget_open_outcomes(journal: Journal) -> None:
    """Take "TBD" for no outcome, so that it makes no answer wrong. It stays if agents give it as a label."""
    marks = _NOT_YET.intersection(one.outcome for one in journal.statements if isinstance(one.outcome, str))
    if marks := marks.difference(one.answer for one in journal.statements if isinstance(one.answer, str)):
        journal.statements = [
            replace(one, outcome=None) if isinstance(one.outcome, str) and one.outcome in marks else one
            for one in journal.statements
        ]
        journal.assumptions.append(f"An outcome written {some(sorted(marks))} is not known yet.")


def _repeat_answers(journal: Journal) -> None:
    """Take "unchanged" for the agent's last answer, unless a first answer or an outcome makes it a label."""
    statements = journal.statements
    marks = _AS_BEFORE.intersection(one.answer for one in statements if isinstance(one.answer, str))
    labels = (said for one in statements for said in (one.outcome, None if one.round else one.answer))
    if not marks or not (marks := marks.difference(said for said in labels if isinstance(said, str))):
        return
    held: dict[tuple[str, str], Position | None] = {}
    for place, one in sorted(enumerate(statements), key=lambda pair: pair[1].round):
        if isinstance(one.answer, str) and one.answer in marks:
            statements[place] = replace(one, answer=held.get((one.event, one.agent)))
        else:
            held[one.event, one.agent] = one.answer
    journal.assumptions.append(f"An answer written {some(sorted(marks))} repeats the agent's last one.")


def _with_declared_outcome(one: Statement, declared: DeclaredAnswer) -> Statement:
    outcome = declared.spell(one.outcome)
    return one if outcome is None else replace(one, outcome=outcome)
