"""What an arm's own arguments or agent changed, as its runs show."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._compare.terms import ArmsNotice, Contrast
from swaycheck_analyzers._designs.framing.cases import StudyCase
from swaycheck_analyzers._designs.framing.config import FramingConfig
from swaycheck_analyzers._designs.framing.environment import differing
from swaycheck_analyzers._read.runs.matching import holds_whole, plain
from swaycheck_analyzers._read.runs.record import Run


def with_what_varies(
    contrasts: Sequence[Contrast], config: FramingConfig, cases: Sequence[StudyCase], runs: Sequence[Run]
) -> tuple[Contrast, ...]:
    """Return the contrasts with the fields of the environment that their own arguments or agent changed."""
    marked = []
    for one in contrasts:
        varies = {"agent"} if config.agent_of(one.arm) != config.agent_of(one.against) else set()
        if varies or any(_changed(case, one) for case in cases):
            varies |= differing(*_by_arm(runs, one))
        marked.append(replace(one, varies=frozenset(varies)))
    return tuple(marked)


def argument_notices(
    contrasts: Sequence[Contrast], cases: Mapping[str, StudyCase], runs: Sequence[Run]
) -> Iterator[Notice]:
    """Warn of each arm whose arguments left no mark on what its models or tools were given."""
    for one in contrasts:
        if one.varies or one.role != "verdict" or not any(_changed(case, one) for case in cases.values()):
            continue
        # With no model call seen, handing them to the agent counts as their arrival.
        arms = [[run for run in arm if run.calls and run.pair in cases] for arm in _by_arm(runs, one)]
        if not all(arms) or any(_shows_more(arms, cases, one, side) for side in (0, 1)):
            continue
        yield ArmsNotice(
            "framing_unverified",
            f'Nothing shows that the arguments of "{one.arm}" changed anything: its runs have the model, '
            "temperature, system prompt and tools of the control, and no model or tool was given their "
            "values. Check that the agent uses them. If they act where no trace shows, give the arm an "
            "`agent` of its own.",
            arms=frozenset([one.arm]),
        )


def _changed(case: StudyCase, contrast: Contrast) -> list[tuple[str, str]]:
    """Return the values of each argument in which the two arms differ."""
    one, other = (case.changes.get(arm, {}) for arm in contrast.arms)
    return [
        (one.get(name, ""), other.get(name, "")) for name in one | other if one.get(name) != other.get(name)
    ]


def _by_arm(runs: Sequence[Run], contrast: Contrast) -> tuple[list[Run], list[Run]]:
    """Return each arm's finished runs, in the cases that both have."""
    by_arm: dict[str | None, list[Run]] = defaultdict(list)
    for run in runs:
        if run.status == "ok":
            by_arm[run.arm].append(run)
    shared = set.intersection(*({run.pair for run in by_arm[arm]} for arm in contrast.arms))
    first, second = ([run for run in by_arm[arm] if run.pair in shared] for arm in contrast.arms)
    return first, second


def _shows_more(arms: list[list[Run]], cases: Mapping[str, StudyCase], contrast: Contrast, side: int) -> bool:
    """Return whether one side's values are in most of its own runs, and in fewer of the other's."""

    def shows(run: Run) -> bool:
        given = (f"{v:g}" if isinstance(v, float) else v for _, v in (*(run.arguments or ()), *run.options))
        text = plain("\n".join([*(run.calls.texts() if run.calls else ()), *(run.queries or ()), *given]))
        values = (plain(values[side]) for values in _changed(cases[run.pair or ""], contrast))
        return any(holds_whole(text, value) for value in values if value)

    own, other = (fmean(map(shows, arms[one])) for one in (side, 1 - side))
    return own > max(other, 0.5)
