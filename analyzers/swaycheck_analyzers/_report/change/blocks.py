"""The parts that a change's report is made of. Each form draws them in its own way, and escapes them."""

from collections.abc import Sequence
from typing import NamedTuple

from swaycheck_analyzers._report.table import ReportTable


class PromptDiff(NamedTuple):
    """The lines of a unified diff."""

    lines: Sequence[str]


Block = str | ReportTable | PromptDiff


class ReportSection(NamedTuple):
    """Blocks under a heading. A pull request folds those that are details."""

    title: str
    blocks: Sequence[Block]
    is_detail: bool = True
