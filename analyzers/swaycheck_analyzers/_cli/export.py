"""`swaycheck export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._cli import options
from swaycheck_analyzers._report.text import printable

_SHOWN_REMARKS = 3


def export(
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="INPUT...",
            help="Study folders, trace files, globs, a Jaeger URL, or - for standard input.",
            show_default=False,
        ),
    ],
    to: Annotated[
        str,
        typer.Option(
            "--to", metavar="URL", help="The receiver: http://HOST:4318, or grpc://HOST:4317 (grpcs for TLS)."
        ),
    ],
    where: options.Where = None,
    since: options.Since = None,
    until: options.Until = None,
) -> None:
    """Send stored traces to Jaeger or any other OTLP receiver, with what was read from them as tags.

    Credentials come from OTEL_EXPORTER_OTLP_HEADERS. Exits with 2 unless every span was accepted.
    """
    from swaycheck_analyzers._base.phrases import counted
    from swaycheck_analyzers._designs.framing.record import studied_runs
    from swaycheck_analyzers._export.readable import readable_spans
    from swaycheck_analyzers._export.send import send_spans, shown_receiver
    from swaycheck_analyzers._read.runs.selection import selection_of

    notices: list[Notice] = []
    selection = selection_of(options.parse_where(where), since, until)
    studied = [run for given in inputs for run in studied_runs(Path(given))]
    delivery = send_spans(readable_spans(inputs, notices, studied, selection), to)
    for notice in notices:
        print(f"warning: {printable(notice.message)}", file=sys.stderr)
    place = shown_receiver(to)
    remarks = "; ".join(sorted(delivery.remarks)[:_SHOWN_REMARKS])
    if delivery.rejected:
        raise InputError(
            f"{place}: the receiver accepted {counted(delivery.accepted, 'span')} and rejected "
            f"{delivery.rejected:,} ({remarks or 'it gave no reason'}), so some runs there are incomplete. "
            "Raise its limits and export again."
        )
    if not delivery.accepted:
        raise InputError("The input holds no spans. Give trace files, or a study's folder.")
    if remarks:
        print(f"warning: the receiver said {printable(remarks)}", file=sys.stderr)
    print(f"Sent {counted(delivery.accepted, 'span')} to {printable(place)}.")
