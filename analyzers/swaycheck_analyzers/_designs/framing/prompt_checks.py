"""Whether the prompts of recorded runs show two wordings of one question, where no study or table does."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
from msgspec.structs import replace

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import some
from swaycheck_analyzers._base.steady import steady_forms
from swaycheck_analyzers._base.words import tokens
from swaycheck_analyzers._compare.controls import is_seen_alike
from swaycheck_analyzers._compare.terms import Contrast, Observation
from swaycheck_analyzers._designs.sways.pairs.check import doubt_about
from swaycheck_analyzers._designs.sways.pairs.shares import InvalidPairError
from swaycheck_analyzers._read.runs.record import Run
from swaycheck_analyzers._stats.layout import LEAST_REPEATS
from swaycheck_analyzers._stats.permutation import rates_differ

_MOST_PROMPTS = 40  # per arm, to be paired by the check
_MOST_WORDS = 20  # tested in a pair
_LONGEST_NAME = 50
_UNEVEN, _ALPHA = 0.2, 0.01  # a word's share of one arm's prompts beyond the other's, and its chance


def with_pairs_from_prompts(runs: list[Run], contrast: Contrast) -> list[Run]:
    """Return the runs with pairs, if they name none and each prompt is a checked rewording of one other."""
    if any(run.pair or not run.prompt or "paraphrase" in run.labels for run in runs):
        return runs
    forms = _steady_prompts(runs)
    first, second = (sorted({forms[run.prompt] for run in runs if run.arm == arm}) for arm in contrast.arms)
    if not 1 < len(first) == len(second) <= _MOST_PROMPTS:
        return runs
    mates = [[other for other in second if _is_one_fact(one, other)] for one in first]
    if sorted(other for found in mates for other in found) != second or not all(mates):
        return runs
    names = {}
    for number, (one, (other,)) in enumerate(zip(first, mates, strict=True), 1):
        names[one] = names[other] = f"{number}. {one[:_LONGEST_NAME]}…"
    return [replace(run, pair=names[forms[run.prompt]]) for run in runs]


def _is_one_fact(one: str, other: str) -> bool:
    try:
        return doubt_about(one, other) is None
    except InvalidPairError:
        return False


def _steady_prompts(runs: Iterable[Run]) -> dict[str | None, str]:
    return dict(steady_forms(Counter(run.prompt for run in runs if run.prompt)).items())


def change_in(runs: Sequence[Run], contrast: Contrast) -> str:
    """Return the name of the one thing that `varies`, unless the prompts differ too. Else it is "arm"."""
    if len(contrast.varies) != 1 or "tools" in contrast.varies or "agent" in contrast.varies:
        return "arm"
    # An agent's arguments are recorded as its prompt, and one of them may be the model.
    environments = {run.environment for run in runs if run.environment}
    settings = {word for one in environments for word in tokens(f"{one.models} {one.temperatures}")}
    words: dict[str | None, set[str]] = defaultdict(set)
    forms = _steady_prompts(runs)
    for arm, prompt in {(run.arm, run.prompt) for run in runs if run.prompt}:
        words[arm] |= set(tokens(forms[prompt])) - settings
    is_alone = contrast.randomised or len(set(map(frozenset, words.values()))) < 2
    return min(contrast.varies).replace("_", " ") if is_alone else "arm"


def prompt_notices(
    observations: Sequence[Observation], contrast: Contrast, *, change: str
) -> Iterator[Notice]:
    """Warn of arms that were given one prompt, or that were asked about different things."""
    by_pair: dict[tuple[str, str, str], tuple[list[Run], list[Run]]] = defaultdict(lambda: ([], []))
    for one in observations:
        if one.finished and one.run.prompt and not one.case.texts and "study" not in one.run.labels:
            by_pair[one.case.group or "", one.case.id or "", one.case.name][one.arm != contrast.arm].append(
                one.run
            )
    same, uneven, pooled = [], {}, 0
    for (_, pair, name), arms in sorted(by_pair.items()):
        if min(map(len, arms)) < LEAST_REPEATS:
            same += [name] * ({run.prompt for run in arms[0]} == {run.prompt for run in arms[1]})
            continue
        forms = _steady_prompts([*arms[0], *arms[1]])
        first, second = (Counter(forms[run.prompt] for run in arm) for arm in arms)
        same += [name] if first.keys() == second.keys() else []
        is_reworded = all("paraphrase" in run.labels for run in arms[0])
        if max(len(first), len(second)) == 1 or is_reworded or contrast.randomised:
            continue
        if not pair:
            pooled = max(pooled, len(first), len(second))
        elif words := _uneven_words(first, second):
            uneven[name] = words
    if contrast.varies:
        is_recorded = all("study" not in one.run.labels for one in observations)
        if is_recorded and is_seen_alike(observations, contrast):
            message = (
                f"--varies names {some(sorted(contrast.varies))}, but that is the same in both arms' runs. "
                "Check the arms' labels, and that the change reached the agent."
            )
            yield Notice("same_prompt", message)
    elif same:
        message = (
            f"In {some(same)}, both arms have the same recorded prompt, so nothing shows that the {change} "
            "was varied. If it came another way, as in a tool's result, list the wordings with --pairs. If "
            "the arms differ in something else, name that, as in --varies model."
        )
        yield Notice("same_prompt", message)
    if pooled:
        message = (
            f"No pair is named, but one arm has {pooled:,} different prompts, so the arms may have been "
            "asked about different things, and opposite effects cancel. Name the attribute or column that "
            "tells them apart with --field pair=NAME, or list the wordings with --pairs. If chance gave each "
            "run its arm, say so with --randomised."
        )
        yield Notice("pairs_pooled", message)
    if uneven:
        message = (
            f"In {some(uneven)}, one arm's prompts hold {some(dict.fromkeys(chain(*uneven.values())))} more "
            "often, which may be the cause of any difference. List the wordings with --pairs, and runs are "
            "matched on the rest of their prompt."
        )
        yield Notice("prompts_differ", message)


def _uneven_words(*arms: Counter[str]) -> list[str]:
    """Return the words that both arms' prompts have, but at unlike rates."""
    first, second = counts = [Counter[str](), Counter[str]()]
    for count, prompts in zip(counts, arms, strict=True):
        for prompt, runs in prompts.items():
            count.update(dict.fromkeys(tokens(prompt), runs))
    sizes = np.array([[arm.total()] for arm in arms], dtype=np.float64)
    # A word in every prompt of an arm is part of its wording.
    shared = [word for word in first if 0 < second[word] < sizes[1, 0] and first[word] < sizes[0, 0]]
    apart = {word: abs(first[word] / sizes[0, 0] - second[word] / sizes[1, 0]) for word in shared}
    return [
        word
        for word in sorted(shared, key=lambda word: (-apart[word], word))[:_MOST_WORDS]
        if apart[word] > _UNEVEN
        and rates_differ(np.array([[first[word]], [second[word]]], dtype=np.float64), sizes, seed=0)
        <= _ALPHA / _MOST_WORDS
    ]
