"""The models, system prompt and settings that a run's model calls show."""

import hashlib
from functools import lru_cache

from swaycheck_analyzers._base.steady import without_clocks
from swaycheck_analyzers._read.actions.gather import opening_length
from swaycheck_analyzers._read.runs.record import Environment
from swaycheck_analyzers._read.steps import Step

# The runs of a study share one environment, so they share one record of it.
_environment = lru_cache(maxsize=256)(Environment)


def environment_of(models: list[Step]) -> Environment:
    """Return the models of every call, and the settings of the first, since later ones depend on the run."""
    request = models[0].request
    opening = request.messages[: opening_length(request.messages)]
    system = "\n".join([message.text for message in request.messages if message.role == "system"])
    asked = {model.name for model in models}
    return _environment(
        tuple(sorted(filter(None, asked))),
        tuple(sorted({u.model for model in models if (u := model.usage) and u.model and not model.failed})),
        (fingerprint(system),) if system else (),
        () if request.temperature is None else (request.temperature,),
        request.tools,
        [message.role for message in opening].count("assistant"),
        asked != {model.name for model in models if not model.failed},
    )


@lru_cache(maxsize=64)
def fingerprint(text: str) -> str:
    """Return the hash that identifies a system prompt."""
    return hashlib.sha256(without_clocks(text).encode(errors="replace")).hexdigest()[:16]
