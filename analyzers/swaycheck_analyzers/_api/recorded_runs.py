"""The framing verdict on runs that come without a study folder."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from swaycheck_analyzers._api.result import Diff
from swaycheck_analyzers._framing.settings import Settings
from swaycheck_analyzers._problems import Notice
from swaycheck_analyzers._readers.files.sources import without_password
from swaycheck_analyzers._report.framing.report import FramingReport
from swaycheck_analyzers._report.input_files import InputFile
from swaycheck_analyzers._runs.load import load_runs

_WORDING_FIELDS = ("positive", "negative")  # columns of the table of pairs, not of the runs


def diff_of_recorded(
    inputs: list[Any],
    fields: Mapping[str, str],
    settings: Mapping[str, Any],
    *,
    pairs: str | os.PathLike[str] | None,
    command: str | None,
    jaeger: str | None,
    cluster: str | None,
    notices: Sequence[Notice] = (),
) -> Diff:
    """`notices` are from unpacking the inputs."""
    load = partial(load_runs, inputs, cluster=cluster, progress=True)
    if pairs:
        from swaycheck_analyzers._study.listed_pairs import ListedPairs
        from swaycheck_analyzers._study.pair_matching import match_runs
        from swaycheck_analyzers._study.pair_wordings import wordings_given

        columns = {ours: theirs for ours, theirs in fields.items() if ours in _WORDING_FIELDS}
        listed = ListedPairs(Path(pairs), columns)  # before the long read, as it may be refused
        loaded = load(
            fields={ours: theirs for ours, theirs in fields.items() if ours not in columns},
            inspect=partial(wordings_given, listed.wordings),
        )
        loaded, wordings, left_out, asked = match_runs(listed, loaded, settings.get("arms"))
        files, trusted = [*loaded.files, os.fspath(pairs)], "the environment is"
    else:
        loaded, wordings, left_out, asked = load(fields=fields, need_arms=True), {}, 0, []
        files, trusted = loaded.files, "the wordings and the environment are"
    # Only now, so that numpy and scipy add nothing to the memory that reading needs.
    from swaycheck_analyzers._framing.compare import compare

    runs = [run for run in loaded.runs if not run.is_variant]
    notices = [
        *notices,
        *loaded.notices,
        Notice("no_manifest", f"No study manifest: {trusted} taken on trust."),
    ]
    comparison = compare(
        dataclasses.replace(loaded, runs=runs, notices=notices), Settings(**settings, wordings=wordings)
    )
    report = FramingReport(
        comparison=dataclasses.replace(comparison, left_out=comparison.left_out + left_out),
        command=command,
        asked=asked,
        files=[*map(InputFile.of, files)],
        jaeger=jaeger or _jaeger_among(inputs),
        simulated=any(run.labels.get("simulated", "").lower() == "true" for run in runs),
    )
    return Diff(report, runs)


def _jaeger_among(inputs: list[Any]) -> str | None:
    """Traces read from Jaeger can be linked to in the same place."""
    for one in inputs:
        if isinstance(one, str) and one.startswith(("http://", "https://")):
            address = urlsplit(without_password(one))
            base = address.path.partition("/api/")[0].removesuffix("/search")
            return f"{address.scheme}://{address.netloc}{base}"
    return None
