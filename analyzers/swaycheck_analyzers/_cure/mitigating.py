"""Applies a mitigation to an agent that gets its fact from a tool or a document. Runs in workers."""

from collections.abc import Callable
from typing import Any

from swaycheck._mitigate.applying import mitigated
from swaycheck._mitigate.recipe import Recipe
from swaycheck_analyzers._study.delivery import delivered_each_time


def mitigated_with_delivery(recipe: Recipe, agent: Callable[..., Any]) -> Callable[..., Any]:
    """`combine`, or a user's function, may call the agent twice."""
    return mitigated(recipe, delivered_each_time(agent))
