"""Matches recorded runs with a table of their pairs, which says what the verdict covers."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import runs_of, some
from swaycheck_analyzers._base.steady import steady_forms
from swaycheck_analyzers._base.words import tokens
from swaycheck_analyzers._compare.settings import MOST_INVALID
from swaycheck_analyzers._designs.answering.apply import with_declared
from swaycheck_analyzers._designs.answering.declaration import Declaration
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.listed_pairs import (
    ListedPairs,
    Wording,
    only_wordings,
    system_prompt_without,
    wordings_given,
)
from swaycheck_analyzers._designs.framing.study import ARMS, AskedPair, Pair
from swaycheck_analyzers._read.runs.ids import with_rows
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._read.runs.matching import plain
from swaycheck_analyzers._read.runs.record import Run, RunSet
from swaycheck_analyzers._read.runs.selection import EVERY_RUN, Selection
from swaycheck_analyzers._read.tables.cells import label_key

Wordings = dict[str, dict[str, tuple[str, ...]]]  # by the runs' own labels for pair and arm

_LEAST_RUNS = 2  # per arm, for a pair to be compared
_LONGEST_QUOTE = 160
_LONGEST_PART = 40


class _MatchedRun(NamedTuple):
    run: Run
    pair: Pair | None
    shown: Wording | None  # the wording that the run was given
    is_recorded: bool  # whether anything is known of what the run was given
    system_prompt: str | None  # where that holds a wording, a hash of the rest


class Matched(NamedTuple):
    """The runs of a table's valid pairs."""

    runs: RunSet
    wordings: Wordings
    left_out: int
    asked: list[AskedPair]


def load_matched(
    inputs: list[Any],
    fields: Mapping[str, str],
    table: Path,
    options: DiffOptions,
    *,
    cluster: str | None,
    declared: Declaration,
    selection: Selection = EVERY_RUN,
) -> Matched:
    """Return the runs that belong to a table's valid pairs, with warnings where the two disagree.

    Args:
        inputs: Traces or tables of runs, as `load_runs` takes them.
        fields: For each of our fields, its attribute or column. The two wordings are the table's.
        table: The table of pairs.
        options: They say which arms will be compared.
        cluster: The address of a Dask scheduler whose workers read the traces.
        declared: How to read the answers and the documents.
        selection: The runs to keep.
    """
    columns = {ours: theirs for ours, theirs in fields.items() if ours in ARMS}  # the table's, not the runs'
    listed = ListedPairs(table, columns)  # before the long read, as it may be refused
    loaded = load_runs(
        inputs,
        fields={ours: theirs for ours, theirs in fields.items() if ours not in columns} | declared.columns,
        with_calls=partial(only_wordings, listed.wordings, with_answer=declared.needs_texts),
        cluster=cluster,
        progress=True,
        selection=selection,
    )
    return _match_runs(listed, with_declared(with_rows(loaded), declared), options)


def _match_runs(listed: ListedPairs, loaded: RunSet, options: DiffOptions) -> Matched:
    """Fill in missing labels, leave out runs of other pairs, and note what contradicts the table."""
    find = cache(listed.find)
    matches = []
    for run in loaded.runs:
        if not run.is_variant:
            given = wordings_given(listed.wordings, run.calls) if run.calls else None
            rest = system_prompt_without(given[0], run.calls) if given and run.calls else None
            pair, shown = find(run.pair, run.prompt, given or ())
            matches.append(_MatchedRun(run, pair, shown, bool(run.prompt) or given is not None, rest))
    if not any(match.pair for match in matches):
        labels = dict.fromkeys(run.pair or "no label" for run in loaded.runs)
        raise InputError(
            f"{listed.file}: none of its pairs ({some(listed.pairs)}) is a run's pair ({some(labels)}), "
            "and no run's prompt holds one of its wordings. Give it a column pair with the runs' labels, and "
            "name those with --field pair=NAME."
        )
    has_arms = any(match.run.arm for match in matches)
    assumptions = []
    notices = [*loaded.notices, *listed.notices]
    if not has_arms and any(match.shown for match in matches):
        assumptions.append(f"A run's arm is that of the wording in {listed.file} that it was given.")
        notices = [notice for notice in notices if notice.code != "no_arm"]
    kept = [
        match._replace(run=_labelled(listed, match, has_arms=has_arms))
        for match in matches
        if match.pair and match.pair.pair not in listed.invalid
    ]
    kept, unmatched = (kept, {}) if options.randomised else _by_the_rest(kept, options.arms)
    wanted = {label_key(arm) for arm in options.arms or ()}
    compared = [m for m in kept if m.run.arm and (not wanted or label_key(m.run.arm) in wanted)]
    sides = _sides(compared)
    if len(sides) > len(ARMS) or options.placebo:
        raise InputError(
            f"{listed.file} has two wordings of each pair, and the runs have the arms {some(sides)}. Choose "
            "two with --arms A,B, or leave --pairs out to compare them all with --control NAME."
        )
    if renamed := [f"{side} is the arm {some([arm])}" for arm, side in sides.items() if arm != side]:
        assumptions.append(f"Of the wordings in {listed.file}, {' and '.join(renamed)}.")
    if listed.split:
        assumptions.append(
            f"The rows of {some(dict.fromkeys(listed.split.values()))} in {listed.file} could not be shown "
            "to be paraphrases of one fact, so each is a pair of its own."
        )
    if any(match.system_prompt for match in kept):
        assumptions.append("The wording is in the system prompt, which is compared and hashed without it.")
    assumptions += loaded.assumptions
    unselected = {pair.pair for label in loaded.unselected_pairs if (pair := find(label, None, ())[0])}
    unselected -= {match.pair.pair for match in matches if match.pair}
    notices += _coverage_notices(listed, matches, compared, sides, unselected)
    notices += _prompt_notices(listed.file, compared, sides, unmatched)
    runs = [match.run for match in kept]
    return Matched(
        dataclasses.replace(loaded, runs=runs, notices=notices, assumptions=assumptions),
        _wordings_of(compared, sides),
        len(matches) - len(kept),
        _asked(listed, matches),
    )


def _labelled(listed: ListedPairs, match: _MatchedRun, *, has_arms: bool) -> Run:
    run, pair, shown = replace(match.run, calls=None), match.pair, match.shown
    if pair and (run.pair is None or listed.names(run.pair)):
        scenario = run.scenario or (pair.scenario if listed.has_scenarios else None)
        name = pair.pair if run.pair is None or pair.pair in listed.split else run.pair
        run = replace(run, pair=name, scenario=scenario)
        if shown and shown.pair == pair.pair and (texts := pair.wordings(shown.side))[1:]:
            number = [*map(plain, texts)].index(shown.text)
            run = replace(run, labels={"paraphrase": str(number)} | run.labels)
    if run.environment and match.system_prompt:
        run = replace(run, environment=replace(run.environment, system_prompts=(match.system_prompt,)))
    return replace(run, arm=shown.side) if shown and not has_arms else run


def _coverage_notices(
    listed: ListedPairs,
    matches: list[_MatchedRun],
    compared: list[_MatchedRun],
    sides: Mapping[str | None, str],
    unselected: set[str],
) -> Iterator[Notice]:
    """Warn of rows without runs, and of runs without a valid row."""
    finished = Counter((m.pair.pair, sides[m.run.arm]) for m in compared if m.pair and m.run.status == "ok")
    valid = [name for name in listed.pairs if name not in listed.invalid and name not in unselected]
    if lacking := [name for name in valid if min(finished[name, side] for side in ARMS) < _LEAST_RUNS]:
        yield Notice(
            "pair_not_run",
            f"{listed.file} has pairs with fewer than {_LEAST_RUNS} finished runs of a wording: "
            f"{some(lacking)}. Add their runs, correct their wordings, or take them out of the table.",
        )
    if unlisted := [match.run for match in matches if not match.pair]:
        message = f"Left out {_described(unlisted)}, which no row of {listed.file} matches."
        # Without a label, nothing shows that a run is not one of a listed pair, worded a little otherwise.
        unknown = sum(run.pair is None and run.status == "ok" for run in unlisted)
        is_a_case = any(run.pair for run in unlisted)
        message += " Add rows for them, or leave their runs out of the input." * is_a_case
        if too_many := unknown > MOST_INVALID * len(matches):
            message += (
                " They may belong to its pairs. Add their wordings as rows, or name the label that tells "
                "them apart with --field pair=NAME."
            )
        yield Notice("pair_unlisted", message, tolerated=not (too_many or is_a_case))
    for name, reason in listed.invalid.items():
        runs = sum(match.pair is not None and match.pair.pair == name for match in matches)
        yield Notice("invalid_pair", f"Left out {some([name])} and its {runs_of(runs)}. {reason}")


def _prompt_notices(
    file: Path,
    matches: list[_MatchedRun],
    sides: Mapping[str | None, str],
    differences: Mapping[str, list[str]],
) -> Iterator[Notice]:
    """Warn of runs that were given something other than their row says."""
    crossed = [
        m.run for m in matches if m.pair and m.shown and m.shown[:2] != (m.pair.pair, sides[m.run.arm])
    ]
    if crossed:
        yield Notice(
            "wrong_wording",
            f"The wording of another arm or pair than their label says was given to {_described(crossed)}. "
            "Correct the labels, or the table.",
        )
    unseen = [match for match in matches if not match.shown and match.run.status == "ok"]
    if without := [match.run for match in unseen if match.is_recorded]:
        yield Notice(
            "framing_not_delivered",
            f"No recorded prompt or model input holds the wording in {file}, in {_described(without)}. "
            "Check that the table and the runs belong together.",
        )
    if unknown := [match.run for match in unseen if not match.is_recorded]:
        yield Notice(
            "framing_unverified",
            f"No prompt was recorded for {_described(unknown)}. That the agent was given the wording in "
            f"{file} is taken on trust.",
        )
    if differences:
        words = some(dict.fromkeys(word for extra in differences.values() for word in extra))
        yield Notice(
            "prompts_differ",
            f"In {some(differences)}, the arms' prompts also differ outside the wordings"
            f"{f' (in the words {words})' if words else ''}, which may be the cause of any difference. "
            "Give both wordings the same prompt around them.",
        )


def _asked(listed: ListedPairs, matches: list[_MatchedRun]) -> list[AskedPair]:
    runs = Counter(match.pair.pair for match in matches if match.pair)
    seen = Counter(m.pair.pair for m in matches if m.pair and m.shown and m.shown.pair == m.pair.pair)
    return [
        AskedPair(pair, name in listed.invalid, runs[name], seen[name]) for name, pair in listed.pairs.items()
    ]


def _sides(matches: list[_MatchedRun]) -> dict[str | None, str]:
    """Return each arm's side: the one that it is named for, or else the one that most of its prompts show."""
    votes = Counter((match.run.arm, match.shown.side) for match in matches if match.shown)
    arms = sorted({match.run.arm or "" for match in matches})
    sides: dict[str | None, str] = {arm: arm for arm in arms if arm in ARMS}
    for arm in sorted(set(arms) - set(ARMS), key=lambda arm: (-max(votes[arm, s] for s in ARMS), arm)):
        free = [side for side in ARMS if side not in sides.values()] or ARMS
        sides[arm] = max(free, key=lambda side: votes[arm, side])
    return sides


def _by_the_rest(
    matches: list[_MatchedRun], arms: Sequence[str] | None
) -> tuple[list[_MatchedRun], dict[str, list[str]]]:
    """Split each pair by the rest of its runs' prompts, so that like is compared with like.

    Also return the pairs whose arms share no such rest, each with the words that set the arms apart.
    """
    wanted = {label_key(arm) for arm in arms or ()}
    by_pair: dict[tuple[str | None, str], dict[int, str]] = defaultdict(dict)
    for at, (run, _, shown, *_) in enumerate(matches):
        if run.prompt and shown and run.arm and (not wanted or label_key(run.arm) in wanted):
            by_pair[run.scenario, run.pair or shown.pair][at] = _rest(run.prompt, shown.text)
    matches, unmatched = list(matches), {}
    for (_, name), rests in by_pair.items():
        forms = {text: " ".join(tokens(form)) for text, form in steady_forms(Counter(rests.values())).items()}
        by_arm: dict[str | None, Counter[str]] = defaultdict(Counter)
        for at, rest in rests.items():
            by_arm[matches[at].run.arm][forms[rest]] += 1
        kinds = sorted(set(forms.values()))
        if len(kinds) == 1 or len(by_arm) != 2:
            continue
        first, second = by_arm.values()
        if any(min(first[kind], second[kind]) >= _LEAST_RUNS for kind in kinds):
            names = _names_of(kinds, name)
            for at, rest in rests.items():
                matches[at] = matches[at]._replace(run=replace(matches[at].run, pair=names[forms[rest]]))
        else:
            words = [dict.fromkeys(" ".join(arm).split()) for arm in (first, second)]
            unmatched[name] = [
                word for own, other in (words, words[::-1]) for word in own if word not in other
            ]
    return matches, unmatched


@lru_cache(maxsize=4096)
def _rest(prompt: str, wording: str) -> str:
    return plain(prompt).replace(wording, " ")


def _names_of(rests: list[str], pair: str) -> dict[str, str]:
    """Name each part of a pair by the words that are not in all of them, and by number if those are alike."""
    common = set.intersection(*(set(rest.split()) for rest in rests))
    own = [" ".join(word for word in rest.split() if word not in common)[:_LONGEST_PART] for rest in rests]
    if len(set(own)) < len(own):
        own = [str(number) for number in range(1, len(own) + 1)]
    return {rest: f"{pair} ({words})" if words else pair for rest, words in zip(rests, own, strict=True)}


def _wordings_of(matches: list[_MatchedRun], sides: dict[str | None, str]) -> Wordings:
    """Return the table's wordings, except for pairs whose arms have other prompts that hold none of them."""
    pairs: dict[str, dict[str, Pair]] = defaultdict(dict)
    prompts: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    confirmed = set()
    for run, pair, shown, *_ in matches:
        if pair and run.pair and run.arm:
            pairs[run.pair][pair.pair] = pair
            prompts[run.pair][run.arm].update([run.prompt] if run.prompt else ())
            if shown:
                confirmed.add(run.pair)
    return {
        label: {
            arm: tuple(text for pair in listed.values() for text in pair.wordings(sides[arm]))
            for arm in prompts[label]
        }
        for label, listed in pairs.items()
        if label in confirmed
        or not all(prompts[label].values())
        or set.intersection(*prompts[label].values())
    }


def _described(runs: list[Run]) -> str:
    """Describe runs by their pairs, as in `20 runs of 'P3'`, or by a prompt if they name none."""
    if labels := dict.fromkeys(run.pair for run in runs if run.pair):
        return f"{runs_of(len(runs))} of {some(labels)}"
    prompt = next((run.prompt for run in runs if run.prompt), None)
    return runs_of(len(runs)) + (f" with prompts such as {prompt[:_LONGEST_QUOTE]!r}" if prompt else "")
