"""What `diff` and `run` return."""

from typing import TYPE_CHECKING, Any, Literal

from swaycheck_analyzers._read.runs.record import Run
from swaycheck_analyzers._report.comparison.report import ComparisonReport
from swaycheck_analyzers._report.page import in_frame
from swaycheck_analyzers._report.runs import run_to_dict

if TYPE_CHECKING:
    import pandas as pd
    from rich.console import Console


class Diff:
    """A framing verdict. It prints as its summary, and a notebook shows its report."""

    def __init__(self, report: ComparisonReport, runs: list[Run]) -> None:
        self._report = report
        self._runs = runs
        self._stale: str | None = None  # why it may gate nothing

    @property
    def verdict(self) -> Literal["diverges", "invariant", "inconclusive"]:
        """The overall verdict."""
        return self._report.comparison.verdict

    def to_dict(self) -> dict[str, Any]:
        """Return the report that `--json` writes."""
        return self._report.to_dict()

    def to_html(self) -> str:
        """Return the page that `--html` writes."""
        return self._report.to_html()

    def to_markdown(self) -> str:
        """Return the summary that `--markdown` writes."""
        from swaycheck_analyzers._report.comparison.summary import to_markdown

        return to_markdown(self._report)

    def channels(self) -> "pd.DataFrame":
        """Return one row per channel, with the figures of the JSON report."""
        import pandas as pd

        frame = pd.DataFrame.from_dict(self.to_dict()["channels"], orient="index")
        return frame.drop(columns=["observed", "leaning"]).rename_axis("channel")

    def runs(self) -> "pd.DataFrame":
        """Return one row per run, with the fields of `swaycheck show --json`."""
        import pandas as pd

        return pd.DataFrame([run_to_dict(run) for run in self._runs])

    def assert_invariant(self) -> None:
        """Raise AssertionError unless the verdict is `invariant`, or if `run` made no run."""
        __tracebackhide__ = True  # pytest shows the caller's line
        if self._stale:
            raise AssertionError(f"The agent was not tested, as {self._stale}")
        if self.verdict != "invariant":
            raise AssertionError(f"The agent was not shown to be invariant.\n\n{self}")

    def __repr__(self) -> str:
        # One line, since pytest repeats it in each failed assertion.
        first = self._report.comparison.first_divergence
        where = f" at {first}" if first else ""
        return f"<Diff: {self.verdict}{where}{' (simulated)' * self._report.simulated}>"

    def _print(self, console: "Console") -> None:
        from swaycheck_analyzers._report.comparison.summary import print_summary

        print_summary(self._report, console)

    def __str__(self) -> str:
        from swaycheck_analyzers._report.console import printed

        return printed(self._print)

    def _repr_html_(self) -> str:
        return in_frame(self.to_html())
