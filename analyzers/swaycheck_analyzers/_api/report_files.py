"""Leaves a study's reports in its folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._report.text import json_text


def save_reports(folder: Path, data: Mapping[str, Any], pages: Mapping[str, str], *, kept: str) -> None:
    """Write `data` as report.json, and each page by its name. `kept` is what a failure here does not lose."""
    reports = {"report.json": json_text(data), **pages}
    for name, content in reports.items():
        try:
            (folder / name).write_bytes(content.encode(errors="replace"))
        except OSError as error:
            raise InputError(
                f"{folder / name}: cannot write it ({error.strerror}). The {kept} are kept."
            ) from error
