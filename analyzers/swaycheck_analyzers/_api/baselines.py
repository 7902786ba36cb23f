"""Baselines from results and files, and a study that is run against one.

`read` is always `diff`, whose own module runs studies with these functions.
"""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from swaycheck_analyzers._api.compared import Compared
from swaycheck_analyzers._api.result import Diff
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._compare.change.compare import compare_bias
from swaycheck_analyzers._designs.framing.baseline.file import baseline_text, read_baseline
from swaycheck_analyzers._designs.framing.baseline.making import make_baseline
from swaycheck_analyzers._designs.framing.baseline.names import with_names_of
from swaycheck_analyzers._designs.framing.baseline.place import BASELINE, baseline_in, refuse_report
from swaycheck_analyzers._designs.framing.baseline.plan import (
    could_stop_early,
    fixed_size,
    refuse_unlike,
    sizing_lines,
)
from swaycheck_analyzers._designs.framing.baseline.record import Baseline
from swaycheck_analyzers._designs.framing.design import FramingDesign
from swaycheck_analyzers._report.change.report import ChangeReport
from swaycheck_analyzers._report.files import save_files
from swaycheck_analyzers._report.text import json_text

_STOPS_EARLY = Notice(
    "settled_early",
    "A sequential study stops once it finds a bias, before it has measured it well. Set `sequential = false` "
    "in the study file before you run it again.",
)


def baseline_of(result: Diff) -> Baseline:
    """Return a result as one side of a comparison."""
    report = result._report
    return make_baseline(
        report.comparison,
        result._runs,
        report.identity,
        report.manifest,
        declared=[one.pair for one in report.asked],
        simulated=report.simulated,
    )


def open_side(
    given: object, read: Callable[..., Diff], options: Mapping[str, Any]
) -> tuple[Baseline, Diff | None]:
    """Return one side of a comparison, with its own result if its runs are at hand."""
    if file := baseline_in(given):
        return read_baseline(file), None
    refuse_report(given)
    result = given if isinstance(given, Diff) else read(given, **options)
    return baseline_of(result), result


def compared(old: Baseline, new: Baseline, result: Diff | None) -> Compared:
    """Return the change from `old` to `new`, whose own result is `result`."""
    old, new = with_names_of(old, new), with_names_of(new, old)
    own = result._report.comparison if result else None
    change = compare_bias(old.bias, new.bias)
    if change.size_to_pass and (could_stop_early(old.bias) or could_stop_early(new.bias)):
        change = replace(change, warnings=(*change.warnings, _STOPS_EARLY))
    report = ChangeReport(change=change, old=old, new=new, comparison=own)
    return Compared(report, result._stale if result else None)


def plan_against(
    given: object, design: FramingDesign, out: Path | None, *, read: Callable[..., Diff]
) -> tuple[FramingDesign, Baseline, list[str]]:
    """Return the design to run against a baseline, that baseline, and what to say of their sizes.

    Raises:
        InputError: if the baseline cannot serve. Nothing has been run or written then.
    """
    place, study = "the baseline", design.study
    if isinstance(given, str | os.PathLike):
        place, path = os.fspath(given), Path(os.path.realpath(os.path.expanduser(given)))  # noqa: PTH111
        if out and (
            path == (own := out.resolve()) or {own / BASELINE, own / "traces"} & {path, *path.parents}
        ):
            raise InputError(
                f"{place} is the baseline, and --out {out} would write to it. Give a new folder."
            )
    old, _ = open_side(given, read, {"embedding_model": study.config.embedding_model})
    refuse_unlike(place, old, study)
    return FramingDesign(fixed_size(study)), old, [*sizing_lines(old, study)]


def leave_baseline(result: Diff, folder: Path, old: Baseline | None) -> Diff | Compared:
    """Write a study's baseline to its folder. With `old`, also write and return the change."""
    new = baseline_of(result)
    save_files(folder, {BASELINE: baseline_text(new)}, kept="runs")
    if old is None:
        return result
    change = compared(old, new, result)
    reports = {"json": json_text(change.to_dict()), "html": change.to_html(), "md": change.to_markdown()}
    save_files(folder, {f"change.{kind}": text for kind, text in reports.items()}, kept="runs")
    return change
