"""What differs between the baseline's agent and the new one: a table, and the system prompt as a diff."""

import difflib
import json
import re
from collections.abc import Iterable, Iterator

from swaycheck._contract.secrets import redact_data
from swaycheck_analyzers._base.phrases import counted, listed
from swaycheck_analyzers._designs.framing.baseline.record import SYSTEM_PROMPT, Changed
from swaycheck_analyzers._report.change.blocks import Block, PromptDiff
from swaycheck_analyzers._report.table import Column, ReportTable, Row
from swaycheck_analyzers._report.text import printable, shorten

# A prompt is often one long line, in which a changed word would be lost.
_SENTENCE_END = re.compile(r"\n|(?<=[^\d\s][.!?]) +|(?<=。)")
_MOST_LINES = 60
_LONGEST_LINE = 600
_LONGEST_VALUE = 200


def in_brief(changed: Changed) -> str:
    """Name the fields that differ, in one sentence."""
    if known := [name for name, values in changed.fields.items() if None not in values]:
        return f"Changed since the baseline: {_names(known)}."
    return "No change of model, system prompt or settings is recorded. The agent's code may have changed."


def in_full(changed: Changed) -> Iterator[Block]:
    """Yield both values of each field that differs, and the fields that neither side recorded."""
    fields = dict(changed.fields)
    prompts = fields.pop(SYSTEM_PROMPT) if None not in fields.get(SYSTEM_PROMPT, [None]) else None
    if fields:
        rows = [Row([_names([name]), *map(_value, values)]) for name, values in fields.items()]
        yield ReportTable("What changed", [Column(one, "text") for one in ("field", "before", "after")], rows)
    if prompts and (lines := _diff(*prompts)):
        yield "The system prompt, sentence by sentence:"
        yield PromptDiff([line[0] + shorten(line[1:], _LONGEST_LINE) for line in lines[:_MOST_LINES]])
        if rest := lines[_MOST_LINES:]:
            yield f"Not shown: {counted(len(rest), 'more line')}. The JSON report has both prompts."
    elif prompts:
        yield "The system prompt differs only in its spacing."
    if changed.unknown:
        yield f"Not recorded on either side, so a change would not show: {_names(changed.unknown)}."


def _names(fields: Iterable[str]) -> str:
    return listed(name.replace("_", " ") for name in fields)


def _value(value: object) -> str:
    if value is None:
        return "not recorded"
    parts = redact_data(value if isinstance(value, list) else [value])
    texts = (one if isinstance(one, str) else json.dumps(one, ensure_ascii=False) for one in parts)
    return shorten(", ".join(texts), _LONGEST_VALUE) or "none"


def _diff(before: str, after: str) -> list[str]:
    # Redacted whole, since half a secret would not be recognised.
    texts = (printable(text.replace("\r", ""), keep_lines=True) for text in (before, after))
    old, new = ([line for one in _SENTENCE_END.split(text) if (line := one.strip())] for text in texts)
    lines = list(difflib.unified_diff(old, new, n=1, lineterm=""))[3:]  # less the headers
    return [" …" if line.startswith("@@") else line for line in lines]
