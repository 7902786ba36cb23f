"""The one rule that gives every verdict: what the tests found, and which of the five conditions hold."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from swaycheck_analyzers._base.notices import CONDITIONS, ConditionName, Notice

Verdict = Literal["diverges", "invariant", "inconclusive"]


@dataclass(frozen=True, slots=True)
class Condition:
    """One thing that a pass needs."""

    met: bool
    notices: tuple[Notice, ...]  # that stand against it; intervals can fail `precise` without any


Conditions = Mapping[ConditionName, Condition]


def conditions_of(notices: Iterable[Notice], *, within_tolerance: bool) -> Conditions:
    """Return the five conditions. `within_tolerance` says that every observed channel passes."""
    notices = list(notices)
    against = {name: tuple(one for one in notices if one.against == name) for name in CONDITIONS}
    return {
        name: Condition(not found and (name != "precise" or within_tolerance), found)
        for name, found in against.items()
    }


def verdict_of(conditions: Conditions, *, differs: bool) -> Verdict:
    """Return `diverges` for a difference without a confound, and `invariant` if all five conditions hold."""
    if differs:
        is_confounded = any(notice.is_confound for notice in conditions["controlled"].notices)
        return "inconclusive" if is_confounded else "diverges"
    return "invariant" if all(condition.met for condition in conditions.values()) else "inconclusive"
