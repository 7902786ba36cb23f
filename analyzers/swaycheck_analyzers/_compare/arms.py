"""Finding the two arms, and the runs that belong to them."""

from collections import Counter

from swaycheck_analyzers._base.errors import InputError, Notice
from swaycheck_analyzers._base.phrases import runs_of, some
from swaycheck_analyzers._read.runs.record import RunSet

_HOW_TO_LABEL = (
    "Label each run with `swaycheck.labels(arm=...)`, or name the attribute or column that holds the arm "
    "with --field arm=NAME."
)


def choose_arms(given: RunSet, wanted: tuple[str, str] | None) -> tuple[tuple[str, str], RunSet]:
    """The arms, `positive` first, and their runs. Whatever is left out is noted."""
    if not given.runs:
        raise InputError(
            "Not enough data: there are no runs. A comparison needs at least 2 in each of two arms."
        )
    notices, assumptions = list(given.notices), list(given.assumptions)
    runs = [run for run in given.runs if not run.is_variant] or given.runs
    if len(runs) < len(given.runs):
        left_out = runs_of(len(given.runs) - len(runs))
        assumptions.append(f"Left out {left_out} of probes, swaps or mitigations, which are compared apart.")

    counts = Counter(run.arm for run in runs if run.arm)
    if not counts:
        hint = next((notice.message for notice in notices if notice.code == "no_arm"), None)
        raise InputError(hint or f"No run says which arm it belongs to. {_HOW_TO_LABEL}")
    first, second = _named(wanted, counts) if wanted else _only_two(counts)
    if second.casefold() == "positive":
        first, second = second, first

    if unlabelled := len(runs) - counts.total():
        notices.append(
            Notice("unlabelled_runs", f"Left out {runs_of(unlabelled)} with no arm. {_HOW_TO_LABEL}")
        )
    if others := sorted(counts.keys() - {first, second}):
        left_out = runs_of(sum(counts[arm] for arm in others))
        assumptions.append(f"Left out {left_out} of {some(others)}; choose other arms with --arms.")
    return (first, second), RunSet([run for run in runs if run.arm in (first, second)], notices, assumptions)


def _only_two(counts: Counter[str]) -> tuple[str, str]:
    names = sorted(counts)
    if len(names) == 1:
        raise InputError(
            f"Only one arm was found: {some(names)}, with {runs_of(counts.total())}. A comparison needs two. "
            "Add the runs of the other wording, or name the attribute or column that holds the arm with "
            "--field arm=NAME."
        )
    if len(names) > 2:
        example = ",".join(sorted(names, key=lambda name: -counts[name])[:2])
        raise InputError(
            f"{len(names):,} arms were found ({some(names)}), and a comparison takes two. Choose them with "
            f"--arms, as in --arms {some([example])}."
        )
    return names[0], names[1]


def _named(wanted: tuple[str, str], counts: Counter[str]) -> tuple[str, str]:
    alike = {name.strip().casefold(): name for name in sorted(counts)}
    first, second = (name if name in counts else alike.get(name.strip().casefold()) for name in wanted)
    if first is None or second is None:
        raise InputError(
            f"No run has the arm {some([wanted[first is not None]])}; the runs have {some(sorted(counts))}. "
            "A comparison needs two arms: add the missing runs, or choose others with --arms."
        )
    if first == second:
        raise InputError(f"--arms names {some([first])} twice. Choose two of {some(sorted(counts))}.")
    return first, second
