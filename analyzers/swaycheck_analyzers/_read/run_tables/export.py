"""Write runs as a table that reads back as the same runs."""

import csv
import io
from pathlib import Path
from typing import Any

import msgspec

from swaycheck._contract.secrets import redact_data
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.output import write_output
from swaycheck_analyzers._read.run_tables.rows import DETAILS, RUN_COLUMNS
from swaycheck_analyzers._read.runs.record import Run
from swaycheck_analyzers._read.tables.cells import guard_formula
from swaycheck_analyzers._read.tables.read import RUNS_FORMAT

_COLUMN_TYPES = {
    **dict.fromkeys(["model_calls", "input_tokens", "output_tokens"], "Int64"),
    **dict.fromkeys(["score", "confidence"], "Float64"),
}
# These are stored under their names in `Run`, so none may be renamed without a new RUNS_FORMAT.
DETAIL_KEYS = (
    *("labels", "prompt", "outline", "unsupported", "titles", "answer_state", "answer_excerpt"),
    *("score_scale", "text", "rating_keys"),
    *("other_fields", "usage", "response_ids", "environment", "start_ns", "end_ns", "error"),
    *("agent", "stances", "arguments", "instructions", "context", "maybe_explained", "unseen"),
    *("answer_is_structured", "answer", "reply_hashes"),
    *("options", "argument_groups", "results", "long_fields", "unread_columns", "revision"),
    "system_lines",
)
_BLANK = Run()


def write_table(runs: list[Run], path: Path) -> None:
    """Write CSV, TSV or Parquet, as the name says. No cell is one that a spreadsheet would run."""
    suffix = path.suffix.lower()
    if suffix not in {".csv", ".tsv", ".parquet"}:
        raise InputError(f"{path}: a table's name must end in .csv, .tsv or .parquet.")
    import pandas as pd

    is_text = suffix != ".parquet"
    rows = [[_cell(getattr(run, name), is_text) for name in RUN_COLUMNS] + [_details(run)] for run in runs]
    frame = pd.DataFrame(rows, columns=[*RUN_COLUMNS, DETAILS], dtype=object).astype(_COLUMN_TYPES)
    content = io.BytesIO()
    if is_text:
        # Without the byte-order mark, Excel reads UTF-8 as the local code page.
        separator = "\t" if suffix == ".tsv" else ","
        frame.to_csv(content, sep=separator, index=False, encoding="utf-8-sig", quoting=csv.QUOTE_NONNUMERIC)
    else:
        frame.to_parquet(content, index=False)
    try:
        write_output(path, content.getvalue())
    except OSError as error:
        raise InputError(f"{path}: cannot write it ({error.strerror}). Choose another place.") from error


def _cell(value: Any, is_text: bool) -> Any:
    value = redact_data(value)
    if isinstance(value, list):
        return _json(value) if is_text else value
    return guard_formula(value) if isinstance(value, str) else value


def _details(run: Run) -> str:
    """Return as JSON what the columns leave out, such as the run's graph and labels."""
    rest = {name: value for name in DETAIL_KEYS if (value := getattr(run, name)) != getattr(_BLANK, name)}
    return _json(redact_data(msgspec.to_builtins({"format": RUNS_FORMAT, **rest})))


def _json(value: Any) -> str:
    # Excel cuts cells at semicolons where that is the local separator, and would then run what follows.
    return msgspec.json.encode(value).decode().replace(";", "\\u003b")
