"""What the reports of a comparison with a baseline are made from, and their JSON and HTML forms."""

from dataclasses import dataclass
from typing import Any

import msgspec

from swaycheck._contract.secrets import redact_data
from swaycheck_analyzers._base.phrases import counted
from swaycheck_analyzers._compare.change.result import Change
from swaycheck_analyzers._compare.result import Comparison
from swaycheck_analyzers._designs.framing.baseline.record import Baseline, changed
from swaycheck_analyzers._report.change import environment, words
from swaycheck_analyzers._report.change.blocks import ReportSection
from swaycheck_analyzers._report.change.example import example
from swaycheck_analyzers._report.comparison.verdict import SIMULATED
from swaycheck_analyzers._report.identity import identity_lines
from swaycheck_analyzers._report.page import render_page

FORMAT = 1


@dataclass(frozen=True, slots=True, kw_only=True)
class ChangeReport:
    """A change in the bias, and its two sides. summary.py has the terminal and Markdown forms."""

    change: Change
    old: Baseline
    new: Baseline
    comparison: Comparison | None = None  # of the new runs' own arms, where those runs are at hand

    def simulation(self) -> str | None:
        """Say which side was simulated, if any."""
        if self.old.simulated == self.new.simulated:
            return SIMULATED if self.new.simulated else None
        side = "new" if self.new.simulated else "baseline's"
        return f"The {side} model was a simulation, so this is no evidence about any real one."

    def lead(self) -> list[str]:
        """Return the sentences under the headline."""
        change = self.change
        left_out = len({*change.only_old, *change.only_new, *change.reworded})
        sentences = [
            *words.what_moved(change),
            words.remaining_bias(change, self.comparison),
            environment.in_brief(changed(self.old, self.new)),
            f"The verdict leaves out {counted(left_out, self.new.bias.case_noun)}." if left_out else None,
        ]
        return list(filter(None, sentences))

    def sections(self) -> list[ReportSection]:
        """Return the rest of the report, without the sections that have nothing to say."""
        change, old, new, noun = self.change, self.old, self.new, self.new.bias.case_noun
        is_open = change.verdict == "inconclusive"
        shown = example(change, old.bias, new.bias, self.comparison) if self.comparison else ()
        sides = {"Baseline": old.identity, "New": new.identity}
        remarks = [one for one in change.warnings if not (is_open and one.against)]
        obstacles = words.obstacles(change, self.comparison, noun) if is_open else ()
        sections = [
            ReportSection("Why there is no pass", [*obstacles], is_detail=False),
            ReportSection("Warnings", [f"{one.message} ({one.code})" for one in remarks], is_detail=False),
            ReportSection("A closer look", [*shown], is_detail=False),
            ReportSection("By channel", [*words.by_channel(change, noun)]),
            ReportSection("What changed", [*environment.in_full(changed(old, new))]),
            ReportSection("Not compared", [*words.not_compared(change)]),
            ReportSection(
                "The two sides", [f"{side}: {' · '.join(identity_lines(one))}" for side, one in sides.items()]
            ),
        ]
        return [section for section in sections if section.blocks]

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON report."""
        found, sides = changed(self.old, self.new), {"before": self.old.identity, "after": self.new.identity}
        report = {
            "format": FORMAT,
            **self.change.to_dict(),
            "new_verdict": self.comparison.verdict if self.comparison else None,
            "changed": {name: {"before": old, "after": new} for name, (old, new) in found.fields.items()},
            "not_recorded": list(found.unknown),
            "identity": msgspec.json.decode(msgspec.json.encode(sides)),
            "simulated": self.old.simulated or self.new.simulated,
        }
        return dict(redact_data(report))

    def to_html(self) -> str:
        """Return the report as one offline page."""
        return render_page(
            "change.html", report=self, change=self.change, sections=self.sections(), words=words
        )
