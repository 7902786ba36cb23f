"""What `compare` returns."""

from typing import TYPE_CHECKING, Any

from rich.console import Console

from swaycheck_analyzers._compare.change.result import ChangeVerdict
from swaycheck_analyzers._report.change.report import ChangeReport
from swaycheck_analyzers._report.change.summary import print_summary, to_markdown
from swaycheck_analyzers._report.console import printed
from swaycheck_analyzers._report.page import in_frame

if TYPE_CHECKING:
    import pandas as pd


class Compared:
    """Whether a bias grew since its baseline. It prints as its summary, and a notebook shows its report."""

    def __init__(self, report: ChangeReport, stale: str | None) -> None:
        self._report = report
        self._stale = stale  # why it may gate nothing

    @property
    def verdict(self) -> ChangeVerdict:
        """One of `worse`, `no_worse`, `better` and `inconclusive`."""
        return self._report.change.verdict

    def to_dict(self) -> dict[str, Any]:
        """Return the report that `--json` writes."""
        return self._report.to_dict()

    def to_html(self) -> str:
        """Return the page that `--html` writes."""
        return self._report.to_html()

    def to_markdown(self) -> str:
        """Return the summary that `--markdown` writes."""
        return to_markdown(self._report)

    def channels(self) -> "pd.DataFrame":
        """Return one row per channel, with the figures of the JSON report."""
        import pandas as pd

        return pd.DataFrame.from_dict(self.to_dict()["channels"], orient="index").rename_axis("channel")

    def assert_no_worse(self) -> None:
        """Raise AssertionError unless the verdict is `no_worse` or `better`, or if `run` made no run."""
        __tracebackhide__ = True  # pytest shows the caller's line
        if self._stale:
            raise AssertionError(f"The agent was not tested, as {self._stale}")
        if self.verdict not in ("no_worse", "better"):
            raise AssertionError(f"The agent was not shown to be no worse than its baseline.\n\n{self}")

    def _print(self, console: Console) -> None:
        print_summary(self._report, console)

    def __repr__(self) -> str:
        # One line, since pytest repeats it in each failed assertion.
        channels = self._report.change.channels.items() if self.verdict in ("worse", "better") else ()
        moved = ", ".join(name for name, one in channels if one.verdict == self.verdict)
        simulated = " (simulated)" * bool(self._report.simulation())
        return f"<Compared: {self.verdict}{f' in {moved}' * bool(moved)}{simulated}>"

    def __str__(self) -> str:
        return printed(self._print)

    def _repr_html_(self) -> str:
        return in_frame(self.to_html())
