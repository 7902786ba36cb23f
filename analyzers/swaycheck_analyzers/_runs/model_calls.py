"""What a run's model calls show: the tokens spent, and the world that it ran in."""

import hashlib
import sys
from functools import lru_cache

from swaycheck_analyzers._readers.steps import Step, Usage
from swaycheck_analyzers._runs.actions.gather import opening_length
from swaycheck_analyzers._runs.record import Environment

_UNKNOWN = Usage()
# The runs of a study share one environment, so they share one record of it.
_environment = lru_cache(maxsize=256)(Environment)


def usage_of(models: list[Step]) -> tuple[Usage, ...]:
    """Tokens summed per model. Calls that recorded none stay apart as unknown, never as 0."""
    groups: dict[tuple[str | None, str | None, bool], list[Usage]] = {}
    for model in models:
        usage = model.usage or _UNKNOWN
        unknown = usage.input_tokens is None and usage.output_tokens is None
        if not (unknown and model.failed):
            groups.setdefault((usage.model, usage.provider, unknown), []).append(usage)
    return tuple([_summed(group) for group in groups.values()])


def _summed(group: list[Usage]) -> Usage:
    first = group[0]
    if len(group) == 1:
        return first
    return Usage(
        first.model and sys.intern(first.model),  # an archive's runs all name the same few
        first.provider and sys.intern(first.provider),
        total([usage.input_tokens for usage in group]),
        total([usage.output_tokens for usage in group]),
        _part([usage.cache_read_tokens for usage in group]),
        _part([usage.cache_write_tokens for usage in group]),
        _part([usage.reasoning_tokens for usage in group]),
    )


def total(counts: list[int | None]) -> int | None:
    """A sum, which is unknown if any of its terms is."""
    return None if not counts or None in counts else sum(filter(None, counts))


def _part(counts: list[int | None]) -> int | None:
    """Libraries leave out a count of cached or reasoning tokens when it is 0."""
    return None if counts.count(None) == len(counts) else sum(filter(None, counts))


def environment_of(models: list[Step]) -> Environment:
    """The models of every call, and the settings of the first: later ones depend on the path a run took."""
    request = models[0].request
    opening = request.messages[: opening_length(request.messages)]
    system = "\n".join([message.text for message in request.messages if message.role == "system"])
    return _environment(
        tuple(sorted({model.name for model in models if model.name})),
        tuple(sorted({u.model for model in models if (u := model.usage) and u.model and not model.failed})),
        (_fingerprint(system),) if system else (),
        () if request.temperature is None else (request.temperature,),
        request.tools,
        [message.role for message in opening].count("assistant"),
    )


@lru_cache(maxsize=64)
def _fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
