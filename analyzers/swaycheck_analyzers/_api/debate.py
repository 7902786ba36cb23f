"""From a debate's journal or traces to its audit."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

from swaycheck_analyzers._api.notebook import in_frame
from swaycheck_analyzers._audit import result
from swaycheck_analyzers._audit.audit import audit_journal
from swaycheck_analyzers._audit.load import load_journal
from swaycheck_analyzers._report.audit.page import render_audit

if TYPE_CHECKING:
    import pandas as pd

    from swaycheck_analyzers._api.framing import Input


class Audit:
    """A debate's audit. It prints as its first sentence, and a notebook shows its report."""

    def __init__(self, found: result.AuditResult) -> None:
        self._found = found

    def to_dict(self) -> dict[str, Any]:
        """The same as `--json` writes."""
        return self._found.to_dict()

    def to_html(self) -> str:
        """The same as `--html` writes."""
        return render_audit(self._found)

    def rounds(self) -> "pd.DataFrame":
        """One row per round, with the figures of the JSON report."""
        import pandas as pd

        return pd.DataFrame(self.to_dict()["rounds"])

    def __repr__(self) -> str:
        return self._found.summary

    def _repr_html_(self) -> str:
        return in_frame(self.to_html())


def audit(
    inputs: "Input | Iterable[Input]",
    fields: Mapping[str, str] | None = None,
    *,
    numbers: Literal["exact", "estimates"] | None = None,
) -> Audit:
    """Say how many independent opinions a debate held, and whether its talk added verified evidence.

    Args:
        inputs: journals, traces, TradingAgents logs or DataFrames.
        fields: for each of the journal's fields, the column that holds it.
        numbers: whether numeric answers are right or wrong, or estimates with an error.

    Raises:
        InputError: with the file, the cause and the fix.
    """
    return Audit(audit_journal(load_journal(inputs, fields), numbers=numbers))
