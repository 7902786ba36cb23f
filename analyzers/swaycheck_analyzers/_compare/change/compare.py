"""Compare the size of an agent's bias before and after a change, and give the verdict."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import get_args

import msgspec

from swaycheck_analyzers._base.notices import Confound, Notice
from swaycheck_analyzers._base.phrases import counted, some
from swaycheck_analyzers._compare.change.answers import (
    became_one_answer,
    fails_more,
    response_kept,
)
from swaycheck_analyzers._compare.change.bias import Bias, ContrastBias
from swaycheck_analyzers._compare.change.channels import Chances, judge_channel
from swaycheck_analyzers._compare.change.matching import Overlap
from swaycheck_analyzers._compare.change.planning import size_to_pass
from swaycheck_analyzers._compare.change.result import (
    GRAVEST_FIRST,
    Change,
    ChangeVerdict,
    ChannelChange,
    ContrastChange,
    SizeToPass,
)
from swaycheck_analyzers._compare.settings import ALPHA

# The chances that an unchanged agent's pass is withheld for one group or case: by its conclusions, or not.
_DOUBT = {True: 0.05, False: 0.01}
_FALSELY_BETTER = 0.03  # one test a channel would use all of 5%, and their intervals are only approximate


def compare_bias(old: Bias, new: Bias) -> Change:
    """Return whether the bias grew, on the cases that both sides have, by the new side's tolerances."""
    before, after = ({frozenset((one.arm, one.against)): one for one in x.contrasts} for x in (old, new))
    matches = [Overlap(one, after[arms], new.ignore) for arms, one in before.items() if arms in after]
    warnings = list(_loosened(old, new))
    if lacking := [f"{one.arm} against {one.against}" for arms, one in before.items() if arms not in after]:
        message = f"The new runs do not compare {some(lacking)}. Run the same arms, under the same names."
        warnings.append(Notice("cases_missing", message))
    tested = [sides[1] for match in matches for sides in match.sides.values()]
    chances = {
        kind: Chances(
            worse=ALPHA / max(sum(len(one.yardsticks) for one in tested), 1),
            better=_FALSELY_BETTER / max(len(tested), 1),
            doubt=doubt / max(sum(one.channel.is_conclusion == kind for one in tested), 1),
        )
        for kind, doubt in _DOUBT.items()
    }
    contrasts, open_matches = [], []
    for match in matches:
        own = [*_flaws(match, new.case_noun), *_job_undone(match)]
        channels = dict(_channels(match, chances, new))
        verdict = _gravest([one.verdict for one in channels.values()], own)
        arms = match.new.arm, match.new.against
        if match.count:
            contrasts.append(
                ContrastChange(
                    arm=arms[0], against=arms[1], verdict=verdict, cases=match.count, channels=channels
                )
            )
        if any(channels[name].verdict == "inconclusive" for name in match.sides):
            open_matches.append(match)
        prefix = f"For {some(arms[:1])}: " * (len(matches) > 1)
        warnings += [replace(notice, message=prefix + notice.message) for notice in own]
    contrasts.sort(key=lambda one: GRAVEST_FIRST.index(one.verdict))
    verdict = _gravest([one.verdict for one in contrasts], warnings)
    could_pass = verdict == "inconclusive" and open_matches and not any(one.against for one in warnings)
    return Change(
        verdict=verdict,
        contrasts=tuple(contrasts),
        only_old=tuple(dict.fromkeys(name for match in matches for name in match.only_old)),
        only_new=tuple(dict.fromkeys(name for match in matches for name in match.only_new)),
        reworded=tuple(dict.fromkeys(name for match in matches for name in match.reworded)),
        warnings=tuple(sorted(warnings, key=lambda notice: not notice.against)),
        size_to_pass=_larger_size(matches, new) if could_pass else None,
    )


def _gravest(verdicts: list[ChangeVerdict], warnings: Iterable[Notice]) -> ChangeVerdict:
    gravest: ChangeVerdict = next((one for one in GRAVEST_FIRST if one in verdicts), "inconclusive")
    return "inconclusive" if gravest != "worse" and any(one.against for one in warnings) else gravest


def _is_confounded(side: ContrastBias) -> bool:
    return any(code in get_args(Confound) for code in side.unmet)


def _channels(
    match: Overlap, chances: dict[bool, Chances], rules: Bias
) -> Iterator[tuple[str, ChannelChange]]:
    splits = match.splits()
    for name in match.names:
        if name not in match.sides:
            yield name, match.uncompared(name, rules)
            continue
        sides = match.sides[name]
        found = judge_channel(
            sides, match.widths[name], splits, chances[sides[1].channel.is_conclusion], rules
        )
        if _is_confounded(match.old) or _is_confounded(match.new):
            reason = "Something else goes with the arms, so this may not be their own effect."
            found = replace(found, verdict="inconclusive", reason=reason)
        elif name in match.new.saturated and found.verdict != "worse":
            reason = "Repeats share almost nothing, which would hide a difference."
            found = replace(found, verdict="inconclusive", reason=reason)
        yield name, found


def _loosened(old: Bias, new: Bias) -> Iterator[Notice]:
    looser = [
        f"`{name}` rose from {getattr(old, name):g} to {getattr(new, name):g}"
        for name in ("tolerance", "shift_tolerance")
        if getattr(new, name) > getattr(old, name)
    ]
    if ignored := [name for name in new.ignore if name not in old.ignore]:
        looser.append(f"`ignore` now sets aside {some(ignored)}")
    if looser:
        yield Notice("loosened", f"The rules are looser than the baseline's: {'; '.join(looser)}.")


def _flaws(match: Overlap, noun: str) -> Iterator[Notice]:
    """Yield what keeps the two sides from being a fair comparison."""
    old, new = match.old, match.new
    for code in new.unmet:
        message = (
            f"The new runs have the warning `{code}`, which prevents a pass. Run `swaycheck diff` on them to "
            "see its cause and remedy."
        )
        yield Notice(code, message)
    if old.unmet:
        message = (
            f"The baseline was recorded with warnings ({some(old.unmet)}), so its figures may be off. Fix "
            "their cause, and record a new one."
        )
        yield Notice("baseline_confounded" if _is_confounded(old) else "baseline_flawed", message)
    if match.has_same_runs:
        yield Notice("same_runs", "Both sides hold the same runs. Run the changed agent into a new folder.")
    if missing := [*match.only_old, *match.reworded]:
        message = (
            f"The new runs lack or reword {counted(len(missing), noun)} of the baseline: {some(missing)}. "
            "The bias there is unknown. Run them as they were, or record a new baseline."
        )
        yield Notice("cases_missing", message, tolerated=match.lost_few)
    elif not match.count:
        yield Notice("cases_missing", f"The baseline has no {noun} to compare. Record a new one.")
    if match.rescaled:
        message = (
            f"The two sides have different scales for {some(match.rescaled)}, so its sizes cannot be "
            "compared. Declare one scale for both, or record a new baseline."
        )
        yield Notice("scales_differ", message)
    if match.hidden:
        message = (
            f"The baseline shows {some(match.hidden)} where the new runs do not, so the bias there is "
            "unknown. Trace it again, or name it under `ignore` if the agent no longer has it."
        )
        yield Notice("channel_missing", message)


def _job_undone(match: Overlap) -> Iterator[Notice]:
    """Yield the ways in which the new agent avoids bias by not answering the question."""
    pairs = list(zip((match.old, match.new), match.cases, strict=True))
    lost = [sum(side.lost[at] for at in cases) for side, cases in pairs]
    runs = [sum(side.runs[at] for at in cases) for side, cases in pairs]
    if fails_more(lost, runs):
        message = (
            f"{lost[1] / runs[1]:.1%} of the new runs failed or gave no answer, against "
            f"{lost[0] / runs[0]:.1%} before. `swaycheck show` says why; fix that and run again."
        )
        yield Notice("fails_more", message)
    remedy = "An agent that ignores the facts shows no bias. Undo what mutes it."
    for name, (old, new) in match.sides.items():
        if not new.channel.is_conclusion:
            continue
        response = response_kept(old, new, match.groups)
        if became_one_answer(old, new):
            message = f"{some([name])} now has one value in {new.channel.commonest:.0%} of runs. {remedy}"
            yield Notice("ignores_facts", message)
        elif response and response.is_muted:
            message = f"{some([name])} keeps {max(response.kept, 0):.0%} of its response to the facts."
            yield Notice("ignores_facts", f"{message} {remedy}")
        elif response and not response.is_shown:
            message = f"The new runs are too few to show that {some([name])} still follows the facts."
            yield Notice("ignores_facts", f"{message} Run a fresh study with more repeats.")


def _larger_size(matches: list[Overlap], new: Bias) -> SizeToPass | None:
    """Return the size for a pass. If the new runs had it already, there may be a small growth: double it."""
    size = size_to_pass(msgspec.structs.replace(new, contrasts=[match.old for match in matches]))
    made, kept = (
        max(-(-sum(side.runs) // (2 * len(side.runs))) for side in sides if side.runs)
        for sides in zip(*((match.new, match.old) for match in matches), strict=True)
    )
    if size is None or size.repeats > (min(made, kept) if size.baseline_too else made):
        return size
    repeats = max(2 * made, 3)
    return replace(
        size, repeats=repeats, runs=size.runs // size.repeats * repeats, baseline_too=kept < repeats
    )
