"""The framing verdict on runs that come without a study folder."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from swaycheck_analyzers._api.archive import archive_of
from swaycheck_analyzers._api.result import Diff
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._designs.answering.apply import load_declared
from swaycheck_analyzers._designs.answering.declaration import ASK, AnswerOption, declaration_of
from swaycheck_analyzers._designs.framing.baseline.place import refuse_baseline
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._read.files.sources import without_password
from swaycheck_analyzers._read.runs.ids import with_rows
from swaycheck_analyzers._read.runs.selection import Selection
from swaycheck_analyzers._report.comparison.report import ComparisonReport
from swaycheck_analyzers._report.files import InputFile


def diff_of_recorded(
    inputs: list[Any],
    fields: Mapping[str, str],
    settings: Mapping[str, Any],
    *,
    selection: Selection,
    pairs: str | os.PathLike[str] | None,
    answer: AnswerOption | None,
    stance: str | os.PathLike[str] | None,
    command: str | None,
    jaeger: str | None,
    cluster: str | None,
    notices: Sequence[Notice] = (),
    packed: Sequence[Any] = (),
) -> Diff:
    """Read and compare runs, with the arguments of `diff`.

    Where the inputs were unpacked for this call, `packed` is their archive and `notices` come from that.
    """
    for one in inputs:
        refuse_baseline(one)
    declared = declaration_of(answer, stance)
    options = DiffOptions(**settings, declared=declared.fields)
    if pairs:
        from swaycheck_analyzers._designs.framing.pair_matching import load_matched

        loaded, wordings, left_out, asked = load_matched(
            inputs,
            fields,
            Path(pairs),
            options,
            cluster=cluster,
            declared=declared,
            selection=selection,
        )
        files, trusted = [*loaded.files, os.fspath(pairs)], "the environment is"
    else:
        loaded = load_declared(inputs, fields, declared, cluster=cluster, need_arms=True, selection=selection)
        loaded, wordings, left_out, asked = with_rows(loaded), {}, 0, []
        arms = "arms" if options.describes_arms else "wordings"
        files, trusted = loaded.files, f"the {arms} and the environment are"
    files = [
        *files,
        *(os.fspath(one) for one in (answer, stance) if isinstance(one, str | os.PathLike) and one != ASK),
    ]
    # Only now, so that numpy and scipy add nothing to the memory that reading needs.
    from swaycheck_analyzers._designs.framing.identity import identity_of_runs
    from swaycheck_analyzers._designs.framing.judging import compare_wordings
    from swaycheck_analyzers._designs.framing.study import ARMS

    runs = [run for run in loaded.runs if not run.is_variant]
    notices = [
        *notices,
        *loaded.notices,
        Notice("no_manifest", f"No study manifest: {trusted} taken on trust."),
    ]
    comparison = compare_wordings(
        dataclasses.replace(loaded, runs=runs, notices=notices),
        dataclasses.replace(options, wordings=wordings, keep_bias=True),
    )
    # With a table of pairs, the fields of its two wordings are that table's.
    of_runs = {ours: theirs for ours, theirs in fields.items() if not (pairs and ours in ARMS)}
    report = ComparisonReport(
        comparison=dataclasses.replace(comparison, left_out=comparison.left_out + left_out),
        identity=identity_of_runs(runs, comparison, wordings.values()),
        command=command,
        asked=asked,
        files=[*map(InputFile.of, files)],
        jaeger=jaeger or _jaeger_among(inputs),
        simulated=any(run.labels.get("simulated", "").lower() == "true" for run in runs),
        archive=archive_of(
            loaded.runs, packed or loaded.sources, of_runs | declared.columns, selection, command
        ),
    )
    return Diff(report, runs)


def _jaeger_among(inputs: list[Any]) -> str | None:
    """Return the address of the Jaeger that the traces were read from, if any, for links to them."""
    for one in inputs:
        if isinstance(one, str) and one.startswith(("http://", "https://")):
            address = urlsplit(without_password(one))
            base = address.path.partition("/api/")[0].removesuffix("/search")
            return f"{address.scheme}://{address.netloc}{base}"
    return None
