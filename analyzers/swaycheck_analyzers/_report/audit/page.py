"""A debate audit as one offline page."""

from swaycheck_analyzers._debate.positions import describe
from swaycheck_analyzers._debate.result import Audit
from swaycheck_analyzers._report.audit import plots, tables
from swaycheck_analyzers._report.page import render_page

_MOST_EVENTS, _MOST_ROWS = 40, 40


def render_audit(audit: Audit) -> str:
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
