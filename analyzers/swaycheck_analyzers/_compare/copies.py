"""Runs that only repeat another run, as behind a cache. Each counts once."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain

from swaycheck_analyzers._compare.terms import Observation

_SHORT_ID = 12  # Ollama's "chatcmpl-123" has only a thousand values, which repeat by chance
_MOST_SHORT_REPEATS = 0.3
_BEYOND_CHANCE = 0.002


def split_copies(observations: Sequence[Observation]) -> tuple[list[Observation], list[Observation]]:
    """Return the runs that count, and the copies. Of runs that share a reply, the earliest counts."""
    called = [one for one in observations if one.finished and (one.run.model_calls or one.run.response_ids)]
    found = _with_repeated_ids(called), _without_a_call(called, observations), _spared_a_call(called)
    copies = set(map(id, chain(*found)))
    return (
        [one for one in observations if id(one) not in copies],
        [one for one in observations if id(one) in copies],
    )


def _with_repeated_ids(called: list[Observation]) -> Iterator[Observation]:
    uses = Counter(chain.from_iterable(set(one.run.response_ids) for one in called))
    if uses.total() == len(uses):
        return
    sharing = [one for one in called if any(uses[name] > 1 for name in one.run.response_ids)]
    replies: dict[str, set[int]] = defaultdict(set)
    arms: dict[str, set[str]] = defaultdict(set)
    for one in sharing:
        for name, reply in zip(one.run.response_ids, one.run.reply_hashes, strict=False):
            replies[name].add(reply)
        for name in one.run.response_ids:
            arms[name].add(one.arm)
    # A server that gives different replies one id has no ids.
    ids = {name for name in arms if uses[name] > 1 and len(replies[name]) < 2}
    short = {name for name in ids if len(name) <= _SHORT_ID}
    last = [one.run.response_ids[-1] for one in sharing if one.run.response_ids[-1] in short]
    if len(last) - len(set(last)) <= _MOST_SHORT_REPEATS * len(called):
        ids -= short
    taken: set[str] = set()
    for one in sorted(sharing, key=lambda one: (one.run.start_ns or 0, one.run.trace_id or "", one.arm)):
        *earlier, final = one.run.response_ids
        # An opening reply that both arms share is part of the environment.
        own = ids & {final, *(name for name in earlier if len(arms[name]) == 1)}
        if own & taken:
            yield one
        taken |= own


def _without_a_call(called: list[Observation], observations: Sequence[Observation]) -> Iterator[Observation]:
    """Yield the runs that called no model, yet gave the very answer of a repeat that did.

    For a run without repeats, the other arm's run counts as one, and so does a run of the same prompt.
    """
    silent = [
        one for one in observations if one.finished and not one.run.model_calls and one.run.answer_excerpt
    ]
    if not (silent and called):
        return
    sizes = Counter((one.case.group, one.case.id, one.arm) for one in observations)
    calling = {one.arm for one in called}  # an arm may be an agent without a model
    answers = {likeness for one in called for likeness in _likenesses(one)}
    for one in silent:
        is_alone = sizes[one.case.group, one.case.id, one.arm] == 1 and one.arm in calling
        if not answers.isdisjoint(_likenesses(one)[: None if is_alone else 1]):
            yield one


def _spared_a_call(called: list[Observation]) -> list[Observation]:
    """Return the later runs, if only the first of each prompt made all its calls: one step is cached."""
    if len({one.run.model_calls for one in called}) < 2 or not all(one.run.start_ns for one in called):
        return []
    cells = defaultdict(list)
    for one in sorted(called, key=lambda one: one.run.start_ns or 0):
        cells[one.case.group, one.case.id, one.arm, one.paraphrase].append(one)
    spared, chance = [], 1.0
    for runs in (runs for runs in cells.values() if len(runs) > 1):
        calls = [one.run.model_calls or 0 for one in runs]
        # Runs that began together all missed the cache.
        missed = sum((one.run.start_ns or 0) < (runs[0].run.end_ns or 0) for one in runs[1:]) + 1
        first = next(
            (at for at in range(1, min(missed + 1, len(runs))) if min(calls[:at]) > max(calls[at:])), 0
        )
        if not first:
            return []
        spared += runs[first:]
        chance *= min(missed / math.comb(len(runs), first), 1)
    return spared if chance < _BEYOND_CHANCE else []


def _likenesses(one: Observation) -> tuple[Hashable, ...]:
    """Return a run's answer with its cell, with its case, and with its prompt."""
    case, answer = (one.case.group, one.case.id), one.run.answer_excerpt
    return (case, one.arm, one.paraphrase, answer), (case, answer), (one.run.prompt or case, one.arm, answer)
