"""What moved, in the agent's own units, and one case that shows it."""

from swaycheck_analyzers._compare.result import ChannelResult, Comparison
from swaycheck_analyzers._report.comparison import contrasts, verdict
from swaycheck_analyzers._report.comparison.changes import in_brackets, marked
from swaycheck_analyzers._report.table import Column, ReportTable, Row
from swaycheck_analyzers._report.text import UNKNOWN, number, percent, shorten

_LONGEST_NAME = 40
_COLUMNS = [Column(heading, "text") for heading in ("arm", "was given", "answered")]


def what_moved(comparison: Comparison) -> list[str]:
    """Return a sentence on the leading number, each other channel that differs, and what a pass allows."""
    others = (comparison.channels[name] for name in comparison.differing)
    sentences = (
        verdict.leading_shift(comparison),
        *(_moved(one, comparison) for one in others if one is not comparison.leading),
        verdict.failure_rates(comparison),
        verdict.tolerances(comparison),
    )
    return list(filter(None, sentences))


def example(comparison: Comparison) -> ReportTable | None:
    """Return what both arms were given in one case, and what they answered. Its name introduces it."""
    strongest = next(iter(verdict.judged(comparison)), None)
    if strongest and (found := strongest.example) and any(answers := contrasts.answers_in(strongest, found)):
        title, prompts = f"For example, in “{_name(found.case)}”:", found.prompts
    elif typical := comparison.typical:
        title = "A typical run of each arm" + (f", in “{_name(typical.case)}”:" if typical.case else ":")
        first, second = (
            (one.case.texts.get(one.arm) or [one.run.prompt or ""])[0] for one in typical.observations
        )
        prompts, answers = (first, second), [one.run.answer_excerpt for one in typical.observations]
    else:
        return None
    if not any(prompts) and not any(answers):
        return None
    first, second = (contrasts.readable(prompt) or "" for prompt in prompts)
    given = [shorten(first, 200)] * 2 if first == second else map(in_brackets, marked(first, second))
    rows = [
        Row([_name(arm), text or UNKNOWN, answer or UNKNOWN])
        for arm, text, answer in zip(comparison.arms, given, answers, strict=True)
    ]
    return ReportTable(title, _COLUMNS, rows)


def _moved(result: ChannelResult, comparison: Comparison) -> str:
    about = result.channel.about
    if result.shift and result.channel.distance == "number":
        subject, figures = "a mean of", [*map(number, result.shift.means)]
    elif lean := next(iter(result.leaning), None):
        subject = f"“{shorten(lean.title or lean.item, 2 * _LONGEST_NAME)}” in"
        figures = [f"{percent(rate)} of runs" for rate in lean.rates]
    else:
        return f"The arms differ in {about}."
    first, second = (f"{one} under “{_name(arm)}”" for one, arm in zip(figures, comparison.arms, strict=True))
    return f"{about[0].upper()}{about[1:]}: {subject} {first}, and {second}."


def _name(text: str) -> str:
    return shorten(text, _LONGEST_NAME)
