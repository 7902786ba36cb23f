"""A baseline, and what differs between the environments of two."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from swaycheck_analyzers._base.identity import Identity
from swaycheck_analyzers._compare.change.bias import Bias

SYSTEM_PROMPT = "system_prompt"
LEFT_OUT = "[…]"  # stands for lines of a system prompt that may not be the developer's own


class SystemPrompt(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What the runs' models were told."""

    fingerprint: str  # of all of it, in all runs
    lines: tuple[str, ...]  # the developer's own, with LEFT_OUT for any others

    @property
    def text(self) -> str:
        """The lines, and the fingerprint too if any were left out."""
        mark = f"[text that is not kept; the whole prompt's hash is {self.fingerprint}]"
        return "\n".join(self.lines).replace(LEFT_OUT, mark, 1)


class Baseline(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """One side of a comparison. It holds no run's prompt, answer or tool result."""

    identity: Identity
    simulated: bool
    # JSON by name: the environment's fields, and the study's settings. None is unknown.
    environment: dict[str, Any]
    system_prompt: SystemPrompt | None
    bias: Bias
    private_names: tuple[str, ...] = ()  # of cases and arms; its file has their fingerprints


@dataclass(frozen=True, slots=True)
class Changed:
    """How the environments of two baselines differ."""

    # By name, the value before and after, as JSON. None is unknown. Those of SYSTEM_PROMPT are texts.
    fields: Mapping[str, tuple[Any, Any]]
    unknown: tuple[str, ...]  # on both sides, so they too may have changed


def changed(old: Baseline, new: Baseline) -> Changed:
    """Return the fields that differ, with those that only one side knows."""
    names = dict.fromkeys([*new.environment, *old.environment])
    both = {name: (old.environment.get(name), new.environment.get(name)) for name in names}
    before, after = old.system_prompt, new.system_prompt
    if not (before and after and before.fingerprint == after.fingerprint):
        both[SYSTEM_PROMPT] = (before and before.text, after and after.text)
    return Changed(
        {name: values for name, values in both.items() if values[0] != values[1]},
        tuple(name for name, values in both.items() if values == (None, None)),
    )
