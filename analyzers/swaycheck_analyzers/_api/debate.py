"""`audit` and its result."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

from swaycheck_analyzers._audit.audit import audit_journal
from swaycheck_analyzers._audit.journal import Journal
from swaycheck_analyzers._audit.load import load_journal
from swaycheck_analyzers._audit.result import AuditResult
from swaycheck_analyzers._base.imports import outside_cwd
from swaycheck_analyzers._designs.answering.declaration import AnswerOption
from swaycheck_analyzers._designs.answering.positions import declared_answer
from swaycheck_analyzers._read.runs.selection import Moment, Where, selection_of
from swaycheck_analyzers._report.audit.page import render_audit
from swaycheck_analyzers._report.page import in_frame

if TYPE_CHECKING:
    import pandas as pd

    from swaycheck_analyzers._api.framing import Input


class Audit:
    """The result of `audit`. It prints as its first sentence, and a notebook shows its whole report."""

    def __init__(self, found: AuditResult, journal: Journal) -> None:
        self._found, self._journal = found, journal

    def to_dict(self) -> dict[str, Any]:
        """Return the report as `swaycheck debate audit --json` writes it."""
        return self._found.to_dict()

    def to_html(self, *, events: str | Iterable[str] = ()) -> str:
        """Return the page that `--html` writes. With `events`, it holds the statements of those alone."""
        names = [events] if isinstance(events, str) else list(events)
        return render_audit(self._found, self._journal, events=names, how='to_html(events=["NAME"])')

    def rounds(self) -> "pd.DataFrame":
        """Return a DataFrame with a row for each round, and a column for each of its figures in the JSON."""
        import pandas as pd

        return pd.DataFrame(self.to_dict()["rounds"])

    def __repr__(self) -> str:
        return self._found.summary

    def _repr_html_(self) -> str:
        return in_frame(self.to_html())


@outside_cwd
def audit(
    inputs: "Input | Iterable[Input]",
    fields: Mapping[str, str] | None = None,
    *,
    answer: AnswerOption | None = None,
    numbers: Literal["exact", "estimates"] | None = None,
    where: Where | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
) -> Audit:
    """Find how many independent opinions a debate held, and whether its talk added verified evidence.

    Args:
        inputs: One or more journals, chats, traces, TradingAgents logs or DataFrames. Add a table of event
            and outcome to score them, or an earlier audit's JSON to check that no first answer has changed.
        fields: The column or label that holds each of the journal's fields, where the names differ, as in
            `{"agent": "speaker", "event": "date+ticker"}`.
        answer: What a debater's answer looks like: one field, in a TOML file or by name, as in `diff`.
        numbers: `"exact"` if numeric answers are right or wrong, or `"estimates"` if they are forecasts.
            By default the outcomes decide.
        where: The values that a traced debate must have, as in `diff`.
        since: The earliest start of a traced debate, as in `diff`.
        until: The time before which it must start.

    Returns:
        The audit: its sources, facts, moves, errors and cost, round by round.

    Raises:
        InputError: If an input cannot be used. The message names the file, the cause and the fix.
    """
    journal = load_journal(inputs, fields, selection_of(where, since, until), declared_answer(answer))
    return Audit(audit_journal(journal, numbers=numbers), journal)
