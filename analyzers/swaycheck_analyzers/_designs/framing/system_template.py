"""A system prompt that each run fills in, with documents or the question, is still one prompt."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from swaycheck_analyzers._read.runs.model_calls import fingerprint, system_prompt_of
from swaycheck_analyzers._read.runs.record import Run, RunSet
from swaycheck_analyzers._read.steps import Step

_SLOT = re.compile(r"\{\w+\}")


def template_of(plan: Mapping[str, Any]) -> str | None:
    """The declared system prompt, if it has a `{slot}`."""
    declared = plan.get("environment", {}).get("system_prompt")
    return declared if isinstance(declared, str) and _SLOT.search(declared) else None


def fits_template(steps: Sequence[Step], template: str | None) -> bool:
    """Whether the first model call's system prompt is the template with any text in its slots."""
    first = next((step for step in steps if step.kind == "model"), None)
    if template is None or first is None:
        return False
    text = "".join(system_prompt_of(first).split())
    head, *middle, tail = ("".join(part.split()) for part in _SLOT.split(template))
    if not text or not text.startswith(head):
        return False
    text = text.removeprefix(head)
    for part in filter(None, middle):
        _, found, text = text.partition(part)
        if not found:
            return False
    return text.endswith(tail)


def with_template(loaded: RunSet, template: str | None) -> RunSet:
    """Give the runs that fit the template its hash. Each one's `inspected` is its `Reach`."""
    if template is None:
        return loaded
    own = [run for run in loaded.runs if run.inspected and run.environment and not run.is_variant]
    fitting = sum(run.inspected.fits_template for run in own)
    note = (
        f"The system prompt fits the template under [environment] in {fitting:,} of {len(own):,} runs. "
        "What fills its slots counts as no change."
    )
    runs = [_as_template(run, fingerprint(template)) for run in loaded.runs]
    return replace(loaded, runs=runs, assumptions=[note, *loaded.assumptions])


def _as_template(run: Run, digest: str) -> Run:
    if not (run.environment and run.inspected and run.inspected.fits_template):
        return run
    environment = msgspec.structs.replace(run.environment, system_prompts=(digest,))
    return msgspec.structs.replace(run, environment=environment)
