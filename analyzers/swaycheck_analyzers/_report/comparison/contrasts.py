"""Each arm against its control, and prompts that show it, in the same words and tables in every report."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import counted
from swaycheck_analyzers._compare.result import Comparison, ContrastResult, Movement, PromptExample
from swaycheck_analyzers._designs.sways.restoring import marks_in
from swaycheck_analyzers._read.answers.declared import PREFIX
from swaycheck_analyzers._report.comparison import verdict
from swaycheck_analyzers._report.comparison.changes import Stretch, in_brackets, marked
from swaycheck_analyzers._report.table import Column, ReportTable, Row, TableCell
from swaycheck_analyzers._report.text import UNKNOWN, number, p_value, percent, printable, shorten

_LONGEST_SHARED = 200  # of a prompt that both arms get
_SKIPS = frozenset({"skipped_cases", "not_tested"})
_AGAINST_PLACEBO = {True: "larger", False: "not shown larger", None: UNKNOWN}


class ShownPrompt(NamedTuple):
    """A prompt of an example, and what the agent made of it."""

    label: str  # its arm, or before or after
    stretches: list[Stretch]
    whole: str
    answer: str | None

    @property
    def is_cut(self) -> bool:
        return "".join(one.text for one in self.stretches).split() != self.whole.split()


class Example(NamedTuple):
    """What two arms were given in one case, and a sentence that introduces it."""

    title: str
    prompts: list[ShownPrompt]
    is_typical: bool = False  # the answers are single runs' own words

    @property
    def differs(self) -> bool:
        return self.prompts[0].whole != self.prompts[1].whole


def ranking(comparison: Comparison) -> ReportTable:
    """Return a row for each arm: the strongest first, and the placebos last."""
    nouns, results = comparison.settings.nouns, comparison.contrasts
    against = {one.contrast.against for one in results}
    columns = [
        Column("arm", "text"),
        Column("verdict", "text"),
        Column(f"answer, against {printable(*against) if len(against) == 1 else 'its control'}", "text"),
        Column("first seen in", "text"),
        Column(f"{nouns.case}s"),
        *[Column("against placebo", "text")] * _has_placebo(comparison),
    ]
    rows = []
    for result in results:
        own, is_placebo = result.comparison, result.contrast.role == "placebo"
        cells: list[str | TableCell] = [
            printable(result.contrast.arm),
            TableCell(own.verdict, tone="neutral" if is_placebo else verdict.TONES[own.verdict]),
            _size(result) or (UNKNOWN if any(own.finished) else "too few runs"),
            own.first_divergence or UNKNOWN,
            f"{own.cases if any(own.finished) else 0:,}",
            "is a placebo"
            if is_placebo
            else _AGAINST_PLACEBO[result.beyond_placebo if own.verdict == "diverges" else None],
        ]
        rows.append(Row(cells[: len(columns)], "aside" if is_placebo else "plain"))
    return ReportTable("Arms", columns, rows)


def legend(comparison: Comparison) -> str:
    """Say how to read the ranking."""
    text = (
        "“Diverges” is a difference beyond chance, allowing for the number of arms. “Invariant” is surely "
        "within the tolerance, and “inconclusive” is neither."
    )
    if _has_placebo(comparison):
        text += " A placebo is a change that means nothing. It only shows how far any change moves the agent."
    return text


def skipped(comparison: Comparison) -> list[Notice]:
    """Return the remarks on cases that an arm left out on purpose, which stand below the ranking."""
    remarks = (one for one in comparison.warnings if not one.against) if comparison.contrasts[1:] else ()
    return [one for one in remarks if one.code in _SKIPS]


def findings(comparison: Comparison) -> list[Example]:
    """Return what each diverging arm did to one prompt, where that is known. The strongest comes first."""
    found = (one for one in verdict.judged(comparison) if one.comparison.verdict == "diverges")
    return [_finding(one, one.example) for one in found if one.example]


def example(comparison: Comparison) -> Example | None:
    """Return what both arms were given in one case, and what they answered."""
    strongest, noun = next(iter(verdict.judged(comparison)), None), comparison.settings.nouns.case
    if strongest and (found := strongest.example) and any(answers := answers_in(strongest, found)):
        case, prompts, is_typical, tied = found.case, found.prompts, False, found.tied
    elif typical := comparison.typical:
        first, second = (
            (one.case.texts.get(one.arm) or [one.run.prompt or ""])[0] for one in typical.observations
        )
        case, prompts, is_typical, tied = typical.case or "", (first, second), True, 0
        answers = [one.run.answer_excerpt for one in typical.observations]
    else:
        return None
    if not any(prompts) and not any(answers):
        return None
    title = "The agent was told:"
    if comparison.cases > 1:
        which = _place(tied, comparison.cases)
        if tied and not any(comparison.channels[one].channel.is_answer for one in comparison.differing):
            which += " (perhaps by chance)"
        title = f"In {noun} “{printable(case)}”, {which}, the agent was told:"
    return Example(title, _shown(comparison.arms, prompts, answers), is_typical)


def example_table(comparison: Comparison) -> ReportTable | None:
    """Return the example as a table, whose name introduces it."""
    if (found := example(comparison)) is None:
        return None
    answered = "a typical answer" if found.is_typical else "answered"
    columns = [Column(heading, "text") for heading in ("arm", "was given", answered)]
    rows = [
        Row([one.label, in_brackets(one.stretches) or UNKNOWN, one.answer or UNKNOWN])
        for one in found.prompts
    ]
    return ReportTable(found.title, columns, rows)


def channel_table(comparison: Comparison) -> ReportTable:
    """Return one contrast's figures in each channel that was observed."""
    figures = ("gap", verdict.interval_name(comparison), "noise", "adj. p", "seen in")
    rows = [
        Row(
            [
                name,
                TableCell(channel.verdict, tone=verdict.TONES[channel.verdict]),
                number(channel.gap),
                verdict.gap_interval(channel),
                number(channel.within),
                p_value(channel.p_adjusted),
                f"{sum(channel.observed):,}/{sum(comparison.finished):,}",
            ]
        )
        for name, channel in comparison.channels.items()
        if channel.verdict != "not_observed"
    ]
    return ReportTable(
        "Channels", [Column("channel", "text"), Column("verdict", "text"), *map(Column, figures)], rows
    )


def in_detail(comparison: Comparison) -> str:
    """Return the heading over all that describes the strongest contrast alone."""
    return "In detail: “{}” against “{}”".format(*map(printable, comparison.arms))


def readable(prompt: str | None) -> str | None:
    """Return a prompt as text. An agent's several arguments are recorded as a JSON object."""
    try:
        arguments = json.loads(prompt or "")
    except (ValueError, RecursionError):
        return prompt
    if not isinstance(arguments, dict):
        return prompt
    return " · ".join(f"{name}: {value}" for name, value in arguments.items())


def answers_in(result: ContrastResult, example: PromptExample) -> list[str | None]:
    """Return what the arm, and then its control, answered in the example."""
    own, control = example.answers
    return [_answer(result.movement, own, example.marks), _answer(result.movement, control, {})]


def _place(tied: int, cases: int) -> str:
    """Say where a case stands among all, given how many share the largest move with it."""
    if tied in (0, cases):
        return f"one of {cases:,}{' that moved equally far' * bool(tied)}"
    return (
        f"which moved most of {cases:,}"
        if tied == 1
        else f"one of {tied:,} that moved most, out of {cases:,}"
    )


def _shown(labels: Sequence[str], prompts: Sequence[str], answers: Sequence[str | None]) -> list[ShownPrompt]:
    texts = first, second = [printable(readable(one) or "", keep_lines=True) for one in prompts]
    sides = [[Stretch(shorten(first, _LONGEST_SHARED))]] * 2 if first == second else marked(first, second)
    return list(map(ShownPrompt, map(printable, labels), sides, texts, answers))


def _finding(result: ContrastResult, example: PromptExample) -> Example:
    own, movement = result.comparison, result.movement
    has_moved = movement is not None and movement.channel in own.differing
    size = f" ({_size(result)})" if has_moved and own.channels[own.differing[0]].channel.is_answer else ""
    sentence = f"changes {own.channels[own.differing[0]].channel.about}{size}"
    sentence += f", and then its answer ({_size(result)})." if has_moved and not size else "."
    if own.cases > 1:
        tied = example.tied * has_moved
        which = {0: "is an example", 1: "moved most"}.get(tied, f"is one of {tied:,} that moved most")
        noun = own.settings.nouns.case
        sentence += f" Of {counted(own.cases, noun)}, {noun} “{printable(example.case)}” {which}:"
    prompts = _shown(("Before", "After"), example.prompts[::-1], answers_in(result, example)[::-1])
    return Example(f"“{printable(result.contrast.arm)}” {sentence}", prompts)


def _size(result: ContrastResult) -> str | None:
    """Return the answer's move, as `months +3.67: 9.67 against 6.00` or `hire in 82% against 60%`."""
    if (movement := result.movement) is None:
        return None
    (first, second), channel = movement.means, result.comparison.channels[movement.channel]
    if movement.label is None:
        shift = number(first - second, signed=True)
        size = f"{_field(movement)} {shift}: {number(first)} against {number(second)}"
        is_net = bool(channel.shift and channel.shift.excludes_zero)
    else:
        size = f"{printable(movement.label)} in {percent(first)} against {percent(second)}"
        is_net = 2 * (first - second) > (channel.gap or 0)
    # Cases that move in opposite directions leave an average that understates the finding.
    return size if is_net or channel.verdict != "diverges" else f"{size}, but a gap of {number(channel.gap)}"


def _answer(movement: Movement | None, values: Sequence[float | str], marks: Mapping[str, str]) -> str | None:
    """Return the mean of one case's answers, or its commonest label, to be read beside its prompt.

    Where options moved, the values have the control's marks, which name other options in this prompt.
    """
    if movement is None or not values:
        return None
    runs = counted(len(values), "run")
    if movement.label is None:
        mean = f"{_field(movement)} {number(fmean(map(float, values)))}"
        mean = f"{mean}, the mean of {runs}" if values[1:] else mean
        return f"{mean}, with the options numbered as before" if "1" in marks else mean
    ((label, count),) = Counter(sorted(map(str, values))).most_common(1)
    shown = printable(label)
    if own := {old.lower(): new.lower() for new, old in marks.items()}.get(label.lower()):
        shown = f"{own} (the option that was {shown})"
    elif marks_in(label, marks):
        shown += " (with the options marked as before)"
    return f"{shown} in {count:,} of {runs}" if values[1:] else shown


def _field(movement: Movement) -> str:
    return printable(movement.channel.removeprefix(PREFIX))


def _has_placebo(comparison: Comparison) -> bool:
    return any(one.contrast.role == "placebo" for one in comparison.contrasts)
