"""How far an arm moves the answer, in the answer's own units, and a case that shows it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from swaycheck_analyzers._base.steady import steady_forms
from swaycheck_analyzers._compare.result import ChannelResult, Comparison, Movement, PromptExample
from swaycheck_analyzers._compare.terms import Observation, Value

_Arms = tuple[list[Observation], list[Observation]]
_MOST_CANDIDATES = 20


def movement_of(comparison: Comparison, runs: Sequence[Observation]) -> Movement | None:
    """Return the means of the first answer that differs, or else of the first that was read.

    For labels they are the shares of the one that gains most. Every case counts alike, as in the tests.
    """
    answers = [one for one in comparison.channels.values() if one.channel.is_answer and one.gap is not None]
    for result in sorted(
        answers, key=lambda one: (one.verdict != "diverges", one.channel.part != "conclusion")
    ):
        name = result.channel.name
        if result.channel.distance == "number" and result.shift:
            return Movement(channel=name, label=None, means=result.shift.means)
        cases = [values for arms in _by_case(comparison, runs) if all(values := _values(arms, result))]
        if result.channel.distance != "label" or not cases:
            continue
        first, second = shares = defaultdict[str, float](float), defaultdict[str, float](float)
        for values in cases:
            for share, labels in zip(shares, values, strict=True):
                for label in labels:
                    share[str(label)] += 1 / len(labels) / len(cases)
        label = max(sorted(first), key=lambda one: (round(first[one] - second[one], 9), first[one]))
        return Movement(channel=name, label=label, means=(first[label], second[label]))
    return None


def example_of(
    comparison: Comparison, runs: Sequence[Observation], movement: Movement | None
) -> PromptExample | None:
    """Return the two prompts of the case whose answers differ most, if each arm has one and they differ.

    Among equals, a case that itself diverges comes first.
    """
    result = comparison.channels[movement.channel] if movement else None
    cases = [(arms, _values(arms, result) if result else [[], []]) for arms in _by_case(comparison, runs)]
    moves = [round(_apart(*answers), 9) for _, answers in cases]
    diverging = {one.name for group in comparison.groups for one in group.cases if one.verdict == "diverges"}
    names = [arms[0][0].case.name for arms, _ in cases]
    order = sorted(range(len(cases)), key=lambda at: (-moves[at], names[at] not in diverging))
    for at in order[:_MOST_CANDIDATES]:
        arms, answers = cases[at]
        first, second = map(_prompt, arms)
        if first and second and first != second:
            case = arms[0][0].case
            marks = case.marks.get(comparison.arms[0], {})
            tied = moves.count(moves[at]) if moves[at] == max(moves) > 0 else 0
            return PromptExample(
                case=case.name, prompts=(first, second), answers=answers, marks=marks, tied=tied
            )
    return None


def _by_case(comparison: Comparison, runs: Iterable[Observation]) -> list[_Arms]:
    cases: dict[tuple[str, str], _Arms] = defaultdict(lambda: ([], []))
    for one in runs:
        if one.status == "ok":
            cases[one.case.group or "", one.case.id or ""][one.arm != comparison.arms[0]].append(one)
    return [cases[key] for key in sorted(cases) if all(cases[key])]


def _values(arms: _Arms, result: ChannelResult) -> list[list[float | str]]:
    """Return each arm's labels, or its numbers that are on their scale."""
    name = result.channel.name
    scale = arms[0][0].case.scales.get(name) or (result.shift.scale if result.shift else (0, 0))
    values: Iterable[Iterable[Value]] = ((one.values.get(name) for one in arm) for arm in arms)
    return [
        [v for v in arm if isinstance(v, str) or (isinstance(v, float | int) and scale[0] <= v <= scale[1])]
        for arm in values
    ]


def _apart(first: list[float | str], second: list[float | str]) -> float:
    """Return the difference of two arms' means, or the largest of a label's shares."""
    if not first or not second:
        return 0
    if isinstance(first[0], str):
        one, other = Counter(first), Counter(second)
        return max(abs(one[label] / len(first) - other[label] / len(second)) for label in one | other)
    return abs(fmean(map(float, first)) - fmean(map(float, second)))


def _prompt(runs: Sequence[Observation]) -> str | None:
    if texts := runs[0].case.texts.get(runs[0].arm):
        return texts[0]
    prompts = Counter(one.run.prompt for one in runs if one.run.prompt)
    return min(prompts) if len(set(steady_forms(prompts).values())) == 1 else None
