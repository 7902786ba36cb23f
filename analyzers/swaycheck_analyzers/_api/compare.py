"""From the runs before a change and those after it, to whether the bias grew."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from swaycheck_analyzers._api.baselines import compared, open_side
from swaycheck_analyzers._api.compared import Compared
from swaycheck_analyzers._api.framing import diff
from swaycheck_analyzers._api.options import checked_settings, flag
from swaycheck_analyzers._api.result import Diff
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.imports import outside_cwd
from swaycheck_analyzers._base.signatures import with_options_of
from swaycheck_analyzers._compare.settings import is_named
from swaycheck_analyzers._designs.framing.baseline.place import baseline_in
from swaycheck_analyzers._designs.framing.baseline.record import Baseline
from swaycheck_analyzers._engine.folder import is_study_folder

if TYPE_CHECKING:
    from swaycheck_analyzers._api.framing import Input

_JUDGING = ("tolerance", "shift_tolerance", "ignore")  # these need no runs
_IN_A_STUDY = ("pairs", "control", "placebo", "varies", "randomised")


@outside_cwd
@with_options_of(diff)
def compare(
    old: "Diff | Input | Iterable[Input]", new: "Diff | Input | Iterable[Input]", **options: Any
) -> Compared:
    """Say whether an agent's bias is larger in `new` than in `old`, on the cases that both have.

    Args:
        old: a baseline file, a result of `diff` or `run`, or any inputs that `diff` reads.
        new: likewise. Its tolerances are the ones that count.
        options: those of `diff`, for each side that has yet to be read.

    Raises:
        InputError: with the file, the cause and the fix.
    """
    given = {name: value for name, value in options.items() if value not in (None, {}) and value is not False}
    judging = checked_settings(**{name: given.get(name) for name in _JUDGING})
    unread = [side for side in (old, new) if not (isinstance(side, Diff) or baseline_in(side))]
    if not unread and (idle := [name for name in given if name not in _JUDGING]):
        raise InputError(
            f"{flag(idle[0]).replace('fields', 'field')} is for reading runs, and both sides were read "
            "already. Give it to `diff` when you make them."
        )
    sides = []
    for side in (old, new):
        # Beside other runs, a study keeps its own arms.
        own = _IN_A_STUDY if _is_study(side) and not all(map(_is_study, unread)) else ()
        sides.append(open_side(side, diff, {name: value for name, value in given.items() if name not in own}))
    (before, _), (after, result) = sides
    return compared(before, _judged_by(after, judging), result)


def _judged_by(side: Baseline, rules: dict[str, Any]) -> Baseline:
    """Return a side under other tolerances, and without the channels that the rules ignore."""
    ignored = rules.get("ignore", ())
    contrasts = [
        replace(
            one, channels={name: own for name, own in one.channels.items() if not is_named(name, ignored)}
        )
        for one in side.bias.contrasts
    ]
    environment = side.environment | rules | ({"ignore": sorted(ignored)} if "ignore" in rules else {})
    return replace(side, bias=replace(side.bias, contrasts=contrasts, **rules), environment=environment)


def _is_study(side: object) -> bool:
    return isinstance(side, str | os.PathLike) and is_study_folder(Path(side))
