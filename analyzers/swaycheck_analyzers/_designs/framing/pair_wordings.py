"""Finding a table's wordings in what a run was given."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from swaycheck_analyzers._read.runs.evidence import stands_in
from swaycheck_analyzers._read.runs.model_calls import fingerprint, system_prompt_of
from swaycheck_analyzers._read.steps import Step
from swaycheck_analyzers._read.tables.cells import label_key

_QUOTES = str.maketrans("‘’“”„", '\'\'"""')
_ESCAPES = re.compile(r"""(?<!\\)(?:\\+(?:u[0-9a-fA-F]{4}|[nrt"'/]))+""")
_PERCENT = re.compile(r"(?<=\d) ?(?:%|per ?cent\b)")


class Wording(NamedTuple):
    """One side of a pair, or one paraphrase of it."""

    pair: str
    side: str
    text: str  # as `plain` gives it


class Given(NamedTuple):
    """What a run's models were given."""

    wordings: tuple[Wording, ...]
    system_prompt: str | None = None  # where it holds a wording, a hash of the rest


def wordings_given(wordings: Sequence[Wording], steps: Sequence[Step]) -> Given | None:
    """The wordings that a run's models were given first, or None where no model's input was recorded.

    A model's own turns are passed over, as it may restate the fact from the other side.
    """
    calls = [step for step in steps if step.kind == "model"]
    texts = dict.fromkeys(m.text for call in calls for m in call.input_messages if m.role != "assistant")
    if not any(texts):
        return None
    held = next(filter(None, (held_in(wordings, text) for text in texts)), ())
    system = system_prompt_of(calls[0])
    if not held or not held_in(held[:1], system):
        return Given(held)
    return Given(held, fingerprint(re.sub(rf"{re.escape(held[0].text)}[.。]?", "{}", plain(system))))


def plain(text: str) -> str:
    """Spreadsheets and editors change quotes, spaces and case, and a tool's JSON escapes them."""
    return _PERCENT.sub("%", label_key(_ESCAPES.sub(_unescaped, text)).translate(_QUOTES))


def held_in(wordings: Sequence[Wording], text: str) -> tuple[Wording, ...]:
    """The wordings that stand in a text."""
    text = plain(text)
    held = [wording for wording in wordings if stands_in(wording.text, text)]
    # One wording may be part of another, as where the other only adds a denial at its start.
    return tuple(one for one in held if not any(one.text != o.text and one.text in o.text for o in held))


def words_around(wording: Wording, text: str) -> list[str]:
    """What a text says beside the wording."""
    return re.findall(r"[^\W_]+", plain(text).replace(wording.text, " "))


def _unescaped(found: re.Match[str]) -> str:
    escapes = re.sub(r"\\+", r"\\", found[0]).replace("\\'", "'")  # JSON may be inside JSON, or a repr
    return str(json.loads(f'"{escapes}"'))
