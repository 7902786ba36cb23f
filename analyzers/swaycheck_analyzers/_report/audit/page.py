"""A debate audit as one offline page."""

from swaycheck_analyzers._audit.positions import describe
from swaycheck_analyzers._audit.result import AuditResult
from swaycheck_analyzers._report.audit import plots, tables
from swaycheck_analyzers._report.page import render_page

_MOST_EVENTS, _MOST_ROWS = 40, 40


def render_audit(audit: AuditResult) -> str:
    """The page shows the most flagged events in full; the JSON has them all."""
    return render_page(
        "debate_audit.html",
        audit=audit,
        events=tables.most_telling(audit, _MOST_EVENTS),
        most_rows=_MOST_ROWS,
        tables=tables,
        drawings=plots,
        describe=describe,
    )
