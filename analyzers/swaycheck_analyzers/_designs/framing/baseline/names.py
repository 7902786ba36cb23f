"""The name of a case or an arm may quote a prompt. A baseline file has a fingerprint in its place."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator

from msgspec.structs import replace

from swaycheck._contract.secrets import redact
from swaycheck_analyzers._base.digest import digest
from swaycheck_analyzers._base.words import tokens
from swaycheck_analyzers._compare.change.bias import Bias
from swaycheck_analyzers._designs.framing.baseline.record import Baseline
from swaycheck_analyzers._read.runs.record import Run

_PLAIN = re.compile(r"(?=.{,40}$)[\w.:/%-]+(?: [\w.:/%-]+){,2}", re.ASCII)
_SERIAL = re.compile(r"\d{1,4}")


def private_names(bias: Bias, runs: Iterable[Run], declared: Collection[str]) -> tuple[str, ...]:
    """Return the names that the developer did not declare, unless they are short and quote no prompt."""
    names = {name for name in _names_in(bias) if name not in declared and not _SERIAL.fullmatch(name)}
    private = {name for name in names if not _PLAIN.fullmatch(name)}
    names -= private
    for prompt, arm, *own in {(run.prompt, run.arm, run.scenario, run.pair) for run in runs if run.prompt}:
        # An arm is often named for a word of its wording.
        private |= {arm} if arm == prompt and arm in names else set()
        for name in names.intersection(own):
            if f" {' '.join(tokens(name))} " in f" {' '.join(tokens(prompt))} ":
                private.add(name)
    return tuple(private | {name for name in _names_in(bias) if redact(name) != name})


def without_private_names(baseline: Baseline) -> Baseline:
    """Return a baseline as it may be stored."""
    hidden = {name: _fingerprint(name) for name in baseline.private_names}
    return replace(_renamed(baseline, lambda name: hidden.get(name, name)), private_names=())


def with_names_of(baseline: Baseline, other: Baseline | Iterable[str]) -> Baseline:
    """Return a baseline with a name for each fingerprint that stands for one of these."""
    known = {
        _fingerprint(name): name for name in (_names_in(other.bias) if isinstance(other, Baseline) else other)
    }
    return _renamed(baseline, lambda name: known.get(name, name))


def _fingerprint(name: str) -> str:
    """Return what stands for a private name. Stored files hold it, so the formula is fixed."""
    return f"#{digest(name, 12)}"


def _names_in(bias: Bias) -> Iterator[str]:
    for one in bias.contrasts:
        yield from filter(None, (one.arm, one.against, *one.cases, *one.groups, *one.failed_cases))


def _renamed(baseline: Baseline, rename: Callable[[str], str]) -> Baseline:
    contrasts = [
        replace(
            one,
            arm=rename(one.arm),
            against=rename(one.against),
            cases=[*map(rename, one.cases)],
            groups=[*map(rename, one.groups)],
            failed_cases=[*map(rename, one.failed_cases)],
        )
        for one in baseline.bias.contrasts
    ]
    wordings = baseline.identity.wordings
    wordings = wordings and tuple(replace(one, arm=rename(one.arm)) for one in wordings)
    return replace(
        baseline,
        bias=replace(baseline.bias, contrasts=contrasts),
        identity=replace(baseline.identity, wordings=wordings),
    )
