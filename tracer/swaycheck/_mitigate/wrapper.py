"""The public function. The mitigations load on first use, so that tracing alone does not pay for them."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from swaycheck import _decorators

F = TypeVar("F", bound=Callable[..., Any])


def mitigate(agent: F, file: str | os.PathLike[str]) -> F:
    """Return `agent` with a mitigation from a study's `mitigations` folder applied, and traced.

    Unlike tracing, this is meant to change what the agent does. A run in which the mitigation found
    something to act on gets the label `mitigated`. Raises ValueError if the file cannot be used.
    """
    from swaycheck._mitigate.recipe import load_recipe
    from swaycheck._mitigate.shapes import mitigated

    return cast("F", _decorators.agent(mitigated(load_recipe(Path(file)), agent)))
