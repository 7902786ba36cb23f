"""What to do about a verdict: the next step and its cost, each mitigation, and the code that applies one."""

import json
import math
import os
import shlex
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import msgspec

from swaycheck._mitigate.recipe import Recipe
from swaycheck_analyzers._base.phrases import counted, listed
from swaycheck_analyzers._compare.result import Comparison
from swaycheck_analyzers._designs.framing.cures.result import Cure
from swaycheck_analyzers._designs.overrides import with_overrides
from swaycheck_analyzers._engine.given import MODULE
from swaycheck_analyzers._report.comparison import verdict
from swaycheck_analyzers._report.comparison.changes import Stretch, marked
from swaycheck_analyzers._report.text import printable

if TYPE_CHECKING:
    from swaycheck_analyzers._designs.framing.cures.illustration import Illustration
    from swaycheck_analyzers._designs.framing.whereabouts import Rerun, Whereabouts

# A study of fixed size, with only its own arms.
_PLAIN: dict[str, object] = {"sequential": False, "probe": False, "swap": False, "mitigations": ()}
_RUNS_TO_CONFIRM = 30  # in each arm, in the half of the pairs that confirms a mitigation
_EVIDENCE = ("keywords", "tools", "retrieved", "read")
# By kind: what it does, and the labels of a text without and with it.
_KINDS = {
    "both_sides": ("states the fact from both sides before the agent reads it", "Before", "After"),
    "neutral": ("rewrites the fact into one form, whichever way it was worded", "Before", "After"),
    "warning": ("adds an instruction to each of the agent's model calls", "", "Added"),
    "balanced_retrieval": (
        "repeats each search with the opposite words, and gives the agent the results of both",
        "The agent's query",
        "The extra query",
    ),
    "combine": ("runs the agent on both wordings, and merges the two answers", "Asked", "Also asked"),
    "function": ("calls your function {function} in the agent's place", "Before", "After"),
}


class ShownText(NamedTuple):
    """One side of a mitigation's example."""

    label: str
    stretches: list[Stretch]


class _Report(Protocol):
    """What a next step depends on in a `ComparisonReport`, whose module imports this one."""

    @property
    def comparison(self) -> Comparison: ...
    @property
    def cure(self) -> Cure: ...
    @property
    def whereabouts(self) -> "Whereabouts | None": ...
    def production_code(self) -> str | None: ...


class NextStep(NamedTuple):
    """What to do, the command or Python call that does it, and what that costs."""

    text: str
    command: str | None = None
    cost: str | None = None

    def __str__(self) -> str:
        return " ".join(filter(None, (self.text, self.command and f"`{self.command}`", self.cost)))


def next_step(report: _Report) -> NextStep:
    """Return the one thing to do about the verdict."""
    comparison = report.comparison
    if unfinished := [notice for notice in comparison.warnings if notice.code == "unfinished"]:
        # A look's verdict has its own part of the false-alarm budget, so later runs cannot undo it.
        is_settled = comparison.verdict == "diverges" and not any(notice.against for notice in unfinished)
        text = "" if is_settled else "This verdict is provisional. "
        text += "Finish the study. If `max_cost` or `max_tokens` stopped it, raise that first."
        return _run(
            report,
            text,
            None,
            {},
        )
    if comparison.verdict == "diverges":
        return _cure(report) or check_a_change(report, verdict.after_finding(comparison))
    if comparison.differing:
        change = comparison.settings.nouns.change
        return _run(
            report, f"Hold everything but the {change} fixed, and run the study again.", "again", _PLAIN
        )
    if comparison.verdict == "invariant":
        return check_a_change(report, "Check again when the model, prompt or tools change.")
    failed = [f"“{name}”" for name, condition in comparison.conditions.items() if condition.notices]
    steps = [f"Follow the remedy under {listed(failed)}."] if failed else []
    fresh = verdict.fresh_size(comparison)
    if comparison.conditions["precise"].met or (failed and not fresh):
        return _run(report, " ".join([*steps, "Then run the study again."]), "again", _PLAIN)
    if not (fresh and report.whereabouts):
        return NextStep(" ".join(steps + verdict.for_precision(comparison)))
    steps.append(
        f"A fresh study with {counted(fresh.repeats, 'repeat')} would likely settle it. "
        "Do not add runs to this one."
    )
    return _run(report, " ".join(steps), "larger", _PLAIN | {"repeats": fresh.repeats})


def check_a_change(report: _Report, opening: str = "") -> NextStep:
    """Return how to test a changed agent against these runs, or how to get a baseline that allows a pass."""
    from swaycheck_analyzers._compare.change.planning import size_to_pass  # loads numpy

    bias, rerun = report.comparison.bias, report.whereabouts and report.whereabouts.rerun
    opening += " " * bool(opening)
    if not (bias and rerun):
        return NextStep(
            f"{opening}After a change, record new runs, and give the old and the new to `swaycheck compare`."
        )
    size = size_to_pass(bias)
    changes = _PLAIN | {"repeats": max(size.repeats if size else 0, rerun.config.repeats)}
    if size and size.baseline_too:
        text = (
            "To show later that a changed agent is no more biased, you need a larger study of this one, with "
            f"{counted(size.repeats, 'repeat')}. Record that baseline before you change anything."
        )
        return _run(report, opening + text, "baseline", changes)
    text = "After you change the agent, test whether its bias grew or shrank."
    text += "" if size else " No size would show that it is no worse, but this can show that it is worse."
    return _run(report, opening + text, "changed", changes, against=True)


def _cure(report: _Report) -> NextStep | None:
    """Return how to find the cause or a cure, or None if swaycheck has nothing more to try."""
    comparison, cure, rerun = report.comparison, report.cure, report.whereabouts and report.whereabouts.rerun
    if cure.trial and (best := cure.trial.confirmed):
        how = (
            "the code under “In production”"
            if report.production_code()
            else f"`swaycheck.mitigate` and the study's `mitigations/{best.name}.json`"
        )
        return NextStep(f"Apply {best.name} with {how}.")
    if cure.trial and cure.trial.chosen and rerun:
        repeats = max(2 * rerun.config.repeats, _repeats_to_confirm(rerun))
        text = f"The mitigation “{cure.trial.chosen}” is not confirmed. Try it with {repeats:,} repeats."
        return _run(report, text, "larger", {"probe": False, "swap": False, "repeats": repeats})
    if cure.trial or not verdict.are_wordings(comparison):
        return None
    if not rerun:
        text = "To find the cause and test a cure, swaycheck must run the agent itself. Start a study file."
        return NextStep(text, f"swaycheck init {_unused('study', '.toml')}")
    if rerun.config.remotes:
        return None
    has_evidence = any(
        name in comparison.channels and name not in comparison.unobserved for name in _EVIDENCE
    )
    swaps = has_evidence and not (cure.swap or rerun.config.delivers_in_results)
    mitigations = ("both_sides" if rerun.has_shares else "warning",)[: rerun.cases > 1]
    aims = ["find the cause by swapping the two wordings' evidence"] * swaps
    aims += [f"test a cure that {_KINDS[name][0]}" for name in mitigations]
    if not aims:
        return None
    text = ", and ".join(aims)
    text = f"{text[0].upper()}{text[1:]}."
    keys = _PLAIN | {"swap": swaps, "mitigations": mitigations}
    if mitigations and (repeats := _repeats_to_confirm(rerun)) > rerun.config.repeats:
        keys["repeats"] = repeats
        cases = f"{comparison.settings.nouns.case}s"
        text += f" A cure is confirmed on half of the {cases}, so use {repeats} repeats."
    return _run(report, text, "cure", keys)


def _repeats_to_confirm(rerun: "Rerun") -> int:
    return math.ceil(_RUNS_TO_CONFIRM / max(rerun.cases // 2, 1))


def _run(
    report: _Report,
    text: str,
    suffix: str | None,
    keys: Mapping[str, object],
    *,
    against: bool = False,
) -> NextStep:
    """Return a step that runs the study with other keys, in a new folder or, without `suffix`, its own."""
    if not ((where := report.whereabouts) and (rerun := where.rerun)):
        return NextStep(text)
    folder = where.folder if where.folder.name not in {"", ".."} else where.folder.resolve()
    out = _unused(f"{folder}-{suffix}") if suffix else str(folder)
    keys = {key: value for key, value in keys.items() if value != getattr(rerun.config, key)}
    cost = _cost(rerun, keys, is_resumed=not suffix)
    earlier = [one for one in rerun.overrides if one.partition("=")[0].strip() not in keys]
    overrides = [*earlier, *(f"{key}={json.dumps(value)}" for key, value in keys.items())]
    if rerun.is_dict:
        plain = with_overrides({}, overrides)
        arguments = [
            f"study | {plain!r}" if plain else "study",
            repr(out),
            *[f"baseline={str(folder)!r}"] * against,
        ]
        return NextStep(f"{text} Here `study` is the study's dict.", f"sa.run({', '.join(arguments)})", cost)
    words = ["swaycheck", "run", str(where.study_file or "STUDY.toml"), "--out", out]
    words += [word for one in overrides for word in ("--set", one)] + ["--baseline", str(folder)] * against
    text += "" if where.study_file else " The study's file was not found, so put its path for STUDY.toml."
    return NextStep(text, shlex.join(words), cost)


def _unused(stem: str, ending: str = "") -> str:
    names = (f"{stem}{f'-{n}' * (n > 1)}{ending}" for n in count(1))
    return next(name for name in names if not os.path.lexists(name))


def _cost(rerun: "Rerun", keys: Mapping[str, object], *, is_resumed: bool) -> str:
    """Say how many runs the study makes with these keys, and price them as its own runs were."""
    config = msgspec.structs.replace(rerun.config, **keys)
    times = 1 + config.probe + config.swap + len(config.mitigations)
    runs = rerun.runs_per_repeat * config.repeats * times - rerun.finished * is_resumed
    # Placebos get no diagnostic runs.
    is_bound = config.sequential or (times > 1 and config.arm)
    text = f"That takes {'at most ' * bool(is_bound)}{counted(runs, 'more run' if is_resumed else 'run')}"
    parts = [f"{float(f'{runs * rerun.tokens:.2g}'):,.0f} tokens"] if rerun.tokens else []
    if rerun.money:
        amount = runs * rerun.money
        unit = "at your prices" if rerun.has_own_prices else "US dollars"
        parts.append(f"{amount:,.{2 if amount >= 0.1 else 4}f} {unit}")
    if rerun.seconds:
        minutes = max(round(runs * rerun.seconds / 60), 1)
        parts.append(counted(minutes, "minute") if minutes < 120 else counted(round(minutes / 60), "hour"))
    return f"{text}: about {listed(parts)}, going by this study." if parts else f"{text}."


def what_it_does(recipe: Recipe) -> str:
    """Return a sentence that opens with the mitigation's name."""
    does = _KINDS[recipe.kind][0].format(function=recipe.function)
    helper = recipe.model or (recipe.function if recipe.kind == "combine" else None)
    return f"{recipe.name} {does}{f', using {helper}' if helper else ''}."


def example(illustration: "Illustration") -> list[ShownText]:
    """Return a text from the study's runs without and with the mitigation, or nothing if none shows it."""
    labels, before, after = _KINDS[illustration.recipe.kind][1:], illustration.before, illustration.after
    if after is None:
        return []
    if before is None:
        return [ShownText(labels[1], [Stretch(printable(after), is_changed=True)])]
    return list(map(ShownText, labels, marked(before, after)))


def production_code(agent: str, recipe: Recipe, where: "Whereabouts") -> str | None:
    """Return a program that applies the recipe to "module:name", or None if none could."""
    is_copied = (recipe.function or "").startswith(f"{MODULE}:")  # so nothing could import it
    if is_copied or (file := where.recipes.get(str(recipe.name))) is None:
        return None
    module, _, path = agent.partition(":")
    name, _, method = path.partition(".")
    lines = ["import swaycheck"]
    if (code := where.code_folder) and code.resolve() != Path.cwd() and _holds(code, agent, recipe.function):
        lines = ["import sys", "", f"sys.path.insert(0, {_literal(code)})", "", *lines]
    if module != MODULE:  # a function that was handed over as an object is at hand already
        lines.append(f"from {module} import {name}")
    call = f"swaycheck.mitigate({path}, {_literal(file)})"
    return "\n".join(
        [*lines, "", f"agent = {call}  # call it in place of {path}" if method else f"{name} = {call}"]
    )


def _holds(folder: Path, *references: str | None) -> bool:
    """Return whether any of these functions is imported from the folder, and not from a library."""
    packages = (one.partition(":")[0].partition(".")[0] for one in references if one)
    return any(os.path.exists(folder / f"{name}{end}") for name in packages for end in ("", ".py"))  # noqa: PTH110


def _literal(path: Path) -> str:
    return json.dumps(path.as_posix(), ensure_ascii=False)
