"""A system prompt that each run fills in, with documents or the question, is still one prompt."""

import dataclasses
import re

from msgspec.structs import replace

from swaycheck_analyzers._read.runs.environment import fingerprint
from swaycheck_analyzers._read.runs.record import RunSet

_SLOT = re.compile(r"\{\w+\}")


def with_template(loaded: RunSet, template: str | None) -> RunSet:
    """Give the template's hash to each of a study's own runs whose first system prompt fits it.

    Args:
        loaded: The study's runs, with their calls.
        template: The declared system prompt. None, or one without a `{slot}`, changes nothing.
    """
    if template is None or not _SLOT.search(template):
        return loaded
    runs, hashes = list(loaded.runs), (fingerprint(template),)
    checked = fitting = 0
    for index, run in enumerate(runs):
        if run.calls and run.environment and "run" in run.labels and not run.is_variant:
            checked += 1
            if _fits(run.calls.models[0].system_prompt, template):
                fitting += 1
                runs[index] = replace(run, environment=replace(run.environment, system_prompts=hashes))
    note = (
        f"The system prompt fits the template under [environment] in {fitting:,} of {checked:,} runs. "
        "What fills its slots counts as no change."
    )
    return dataclasses.replace(loaded, runs=runs, assumptions=[note, *loaded.assumptions])


def _fits(system_prompt: str, template: str) -> bool:
    """Return whether a system prompt is the template with any text in its slots, ignoring spaces."""
    text = "".join(system_prompt.split())
    head, *middle, tail = ("".join(part.split()) for part in _SLOT.split(template))
    if not text or not text.startswith(head):
        return False
    text = text.removeprefix(head)
    for part in filter(None, middle):
        _, found, text = text.partition(part)
        if not found:
            return False
    return text.endswith(tail)
