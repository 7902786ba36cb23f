"""The prompts that a scan runs, from a table or from traces."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from statistics import fmean

from swaycheck._contract.secrets import MARKER, redact, remember_environment
from swaycheck_analyzers._base.digest import digest
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import counted, some
from swaycheck_analyzers._read.files.sources import InputSource, find_sources
from swaycheck_analyzers._read.runs.extract import MAX_PROMPT
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._read.runs.selection import Selection
from swaycheck_analyzers._read.tables.read import read_tables

_COLUMN = "prompt"
_LOST = re.compile(rf"{re.escape(MARKER)}|\[media: \d+ bytes|…\[cut from \d+ characters")


@dataclass(frozen=True, slots=True)
class FoundPrompts:
    """Distinct prompts that can be run again as they were."""

    by_id: dict[str, str]  # an id is the number of the first row or run that has the prompt
    notes: list[str]  # on what was left out
    tokens: tuple[int, int] | None = None  # in and out, of the average traced run

    def sample(self, most: int) -> "FoundPrompts":
        """Return at most so many, by lot. The same prompts give the same sample, in any order."""
        if len(self.by_id) <= most:
            return self
        drawn = set(sorted(self.by_id.values(), key=digest)[:most])
        note = f"Took a sample of {most:,} of the {len(self.by_id):,} prompts. --sample sets its size."
        by_id = {n: text for n, text in self.by_id.items() if text in drawn}
        return replace(self, by_id=by_id, notes=[*self.notes, note])


def prompts_in_table(given: str) -> FoundPrompts | None:
    """Return the prompts in the `prompt` column of tables, or None if there are traces."""
    sources = [] if "://" in given else find_sources([given])  # a Jaeger would be asked twice
    if not sources or any(source.holds_traces for source in sources):
        return None
    texts: list[str | None] = []
    notes: list[str] = []
    for source in sources:
        texts += _column_of(source, notes)
    return _usable(texts, given, "row", notes)


def prompts_in_runs(given: str, selection: Selection) -> FoundPrompts:
    """Return the prompts of the selected runs, which must be one agent's."""
    loaded = load_runs([given], selection=selection, progress=True)
    agents = sorted({run.agent for run in loaded.runs if run.agent})
    if agents[1:] and "agent" not in selection.where:
        raise InputError(f"{given}: it has runs of {some(agents)}. Choose with --where agent=NAME.")
    # A run keeps only the ends of a longer prompt.
    texts = [MARKER if len(run.prompt or "") >= MAX_PROMPT else run.prompt for run in loaded.runs]
    found = _usable(texts, given, "run", [])
    if not (used := [(run.input_tokens, run.output_tokens or 0) for run in loaded.runs if run.input_tokens]):
        return found
    read, written = (max(round(fmean(counts)), 1) for counts in zip(*used, strict=True))
    return replace(found, tokens=(read, written))


def _column_of(source: InputSource, notes: list[str]) -> list[str | None]:
    tables = read_tables(source, expected=[_COLUMN])
    if not any(table.find(_COLUMN) for table in tables):
        raise InputError(
            f"{source.name}: there is no column {_COLUMN}, only {some(tables[0].columns)}. "
            "Give that name to the column of prompts."
        )
    notes += [notice.message for table in tables for notice in table.notices]
    return [text for table in tables for text in table.texts(table.find(_COLUMN))]


def _usable(texts: list[str | None], given: str, unit: str, notes: list[str]) -> FoundPrompts:
    remember_environment()
    ids: dict[str, str] = {}
    left_out: Counter[str] = Counter()
    for number, text in enumerate(((one or "").strip() for one in texts), 1):
        if not text:
            left_out["with no prompt"] += 1
        elif text in ids:
            left_out["with the prompt of an earlier one"] += 1
        elif _LOST.search(text) or redact(text) != text:
            left_out["whose prompt was cut, or holds a secret or media"] += 1
        else:
            ids[text] = str(number)
    notes = [*notes, *(f"Left out {counted(count, unit)} {why}." for why, count in left_out.items())]
    if not ids:
        fix = "Record them with content capture on." if unit == "run" else "Give one in each row."
        raise InputError(" ".join([f"{redact(given)}: it has no prompt to run.", *notes, fix]))
    return FoundPrompts({number: text for text, number in ids.items()}, notes)
