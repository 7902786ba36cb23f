"""A channel for each field of the answer: those that the user declares, and those that it simply has."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from swaycheck._contract.tool_names import words_in
from swaycheck_analyzers._channels.own_words import (
    ArmWords,
    finished_runs,
    keeps_the_books,
    may_be_choices,
    names_an_id,
    only_repeats_the_fact,
)
from swaycheck_analyzers._channels.quantities import as_numbers, quantity, spelt
from swaycheck_analyzers._channels.rating import SCORE
from swaycheck_analyzers._compare.single_runs import is_single
from swaycheck_analyzers._compare.terms import CaseRuns, Channel, Refined, Value
from swaycheck_analyzers._read.answers.declared import PREFIX, FieldSpec, channel_name
from swaycheck_analyzers._read.answers.parse import FIRST
from swaycheck_analyzers._read.runs.record import Run

_RAREST = 0.1  # of the answers; a field in fewer is no part of their form
_MOST_NEW = 0.5  # of a field's values; with more that never repeat, it is an id or free text
_FEW = 4  # numbers; so few are ordered labels
_ABSENT, _OTHER = "(absent)", "(another)"
# Where these never vary, they are the envelope of an answer and not its conclusion.
_ENVELOPE = frozenset({"error", "status", "success", "ok", "done", "finished", "model", "version", "type"})


def declared_channel(name: str, spec: FieldSpec) -> Channel:
    """Return the channel of an `[answer.NAME]` table."""
    labels = spec.label_names
    channel = _channel(name, channel_name(name))
    channel = replace(channel, read=lambda run: run.answer.get(name), part="conclusion", optional=False)
    if spec.scale:
        return replace(channel, distance="number", scale=spec.scale)
    return _in_order(channel, labels) if spec.ordered else channel


def undeclared_channels(
    runs: Sequence[Run], declared: Mapping[str, FieldSpec], *, decide: bool, passed_over: list[str]
) -> Iterator[Channel]:
    """Yield a channel for each other number, flag and short label of the answers.

    Args:
        runs: those that finished.
        declared: the fields that have a channel already.
        decide: whether these fields are the conclusion, there being no other.
        passed_over: gains the names of those that are not compared, unless another channel shows them.
    """
    holders: dict[str, list[Run]] = defaultdict(list)
    values: dict[str, list[float | str]] = defaultdict(list)
    for run in runs:
        for name, value in run.other_fields:
            holders[name].append(run)
            values[name].append(value)
    taken = _keys_of(declared)
    has_prose = len({run.answer_excerpt for run in runs}) > len({run.other_fields for run in runs})
    cells = Counter((run.scenario, run.pair, run.arm) for run in runs)
    for name in sorted(values):
        seen = values[name]
        if "_".join(words_in(name.removesuffix(FIRST))) in taken or name in declared:
            yield from _unit_channel(name, seen)
            continue
        if _is_compared(holders[name], seen) or _adds_no_order(name, holders[name]):
            continue
        written = {} if names_an_id(name) else as_numbers(seen)
        seen = [written.get(value, value) for value in seen]
        counts = Counter(seen)
        is_number = bool(written)
        is_new = not is_number and sum(count == 1 for count in counts.values()) > _MOST_NEW * len(seen)
        if is_new:  # where nothing was run twice, a choice that the arm changes is new too
            uses = zip(seen, holders[name], strict=True)
            alone = [
                (value, run.prompt) for value, run in uses if cells[run.scenario, run.pair, run.arm] == 1
            ]
            is_new = len(alone) < _RAREST * len(seen) or not may_be_choices(alone)
        if len(seen) < _RAREST * len(runs) or is_new or keeps_the_books(name, seen):
            passed_over.append(name)
            continue
        channel = _undeclared(name, Counter(values[name]), written)
        is_envelope = len(counts) == 1 and (
            not _ENVELOPE.isdisjoint(words_in(name))
            or (has_prose and not is_number and seen[0] not in ("true", "false"))
        )
        # The lines of a report, such as "Company: Acme", do not show that its conclusion was read.
        if decide and not is_envelope and all(run.answer_is_structured for run in holders[name]):
            channel = replace(channel, part="conclusion")
        yield channel


def long_text_channels(runs: Sequence[Run], declared: Mapping[str, FieldSpec]) -> Iterator[Channel]:
    """Yield a channel for each longer text or list of the answers. It is observed only if that repeats."""
    names = {name for run in runs for name, _ in run.long_fields}
    names -= {name for run in runs for name, _ in run.other_fields} if names else set()
    taken = _keys_of(declared)
    for name in sorted(names):
        if "_".join(words_in(name)) not in taken and not name.endswith(FIRST):
            yield replace(_channel(name, PREFIX + name), refine=partial(_stock_phrases, name=name))


def _stock_phrases(cases: Sequence[CaseRuns], name: str) -> Refined:
    """Return a text as a label if it is one of a few stock phrases, which do not quote the fact."""
    runs, words = list(finished_runs(cases)), list(map(ArmWords, cases))
    texts = [dict(one.run.long_fields).get(name) for _, _, one in runs]
    uses = [(case, side, text) for (case, side, _), text in zip(runs, texts, strict=True) if text]
    distinct = {(case, text) for case, _, text in uses}
    given = len({case for case, _ in distinct})
    # At temperature 0 free text repeats too, but only a stock phrase also answers other prompts.
    prompts = Counter(text for *_, text in set(uses))
    is_free = sum(prompts[text] == 1 for *_, text in uses) > _MOST_NEW * len(uses)
    if (
        is_free
        or len(distinct) > _FEW * given
        or only_repeats_the_fact((words[case], side, text) for case, side, text in uses)
    ):
        note = f"{PREFIX}{name} is free text or only repeats the fact, and is not compared."
        return Refined(values=[None] * len(runs), assumption=note)
    return Refined(values=[text or _ABSENT if len(distinct) > given else None for text in texts])


def _unit_channel(name: str, seen: Sequence[float | str]) -> Iterator[Channel]:
    """Yield a channel for the unit of a declared number, if answers use several: 6 years is not 6 months."""
    units = {value: found[1] for value in set(seen) if isinstance(value, str) and (found := quantity(value))}
    labels: dict[float | str, str] = {value: unit for value, unit in units.items() if unit.isalpha()}
    if len(set(labels.values())) > 1:
        channel = _channel(f"unit of {name}", f"{PREFIX}{name}.unit")
        yield replace(channel, read=partial(_label, name=name, labels=labels))


def _adds_no_order(name: str, runs: Sequence[Run]) -> bool:
    """Return whether a field is the first of a list whose items always come in the same order."""
    if not name.endswith(FIRST):
        return False
    whole = name.removesuffix(FIRST)
    seen = {(_field(run, whole) or dict(run.long_fields).get(whole), _field(run, name)) for run in runs}
    return len(seen) == len(dict(seen))


def _channel(field: str, name: str) -> Channel:
    return Channel(
        name=name,
        stage=SCORE.stage,
        about=f"the {field.replace('_', ' ')} in its answer",
        distance="label",
        part="qualifier",
        optional=True,
        heading=name,
        scale_option=f"`scale` under [answer.{field}]",
    )


def _in_order(channel: Channel, labels: Sequence[str]) -> Channel:
    return replace(
        channel, ranks={label: rank for rank, label in enumerate(labels, 1)}, scale=(1, len(labels))
    )


def _undeclared(name: str, counts: Counter[float | str], written: Mapping[float | str, float]) -> Channel:
    """Return a field's channel. `written` holds the number in each of its values, if it is a number."""
    channel = _channel(name, PREFIX + name)
    channel = replace(channel, refine=partial(_unless_echo, name=name, written=written))
    numbers = sorted(set(written.values()))
    if len(numbers) > _FEW:
        return replace(channel, distance="number", read=partial(_number, name=name, written=written))
    labels = {
        value: _OTHER if count == 1 and not written else spelt(written.get(value, value))
        for value, count in counts.items()
    }
    channel = replace(channel, read=partial(_label, name=name, labels=labels))
    if len(numbers) > 1 and len(written) == len(counts):
        return replace(
            channel, ranks={spelt(value): value for value in numbers}, scale=(numbers[0], numbers[-1])
        )
    return channel


def _keys_of(declared: Mapping[str, FieldSpec]) -> set[str]:
    return {"_".join(words_in(spec.path or name)) for name, spec in declared.items()}


def _field(run: Run, name: str) -> float | str | None:
    return next((value for own, value in run.other_fields if own == name), None)


def _number(run: Run, name: str, written: Mapping[float | str, float]) -> Value:
    return None if (value := _field(run, name)) is None else written.get(value)


def _label(run: Run, name: str, labels: Mapping[float | str, str]) -> Value:
    value = _field(run, name)
    return None if value is None else labels.get(value, _OTHER)


def _is_compared(runs: Sequence[Run], values: Sequence[float | str]) -> bool:
    """Return whether a field is only the score or the recommendation under its own key."""
    pairs = list(zip(runs, values, strict=True))
    said = {(run.recommendation, value) for run, value in pairs}
    is_the_label = len(said) == len(dict(said)) == len(set(values)) and None not in dict(said)
    return all(run.score == value for run, value in pairs) or (
        is_the_label and (len(said) > 1 or pairs[0][0].recommendation == values[0])
    )


def _unless_echo(cases: Sequence[CaseRuns], name: str, written: Mapping[float | str, float]) -> Refined:
    """Return a field's values, or none if it only repeats the fact. A missing label is a label too."""
    runs, words = list(finished_runs(cases)), list(map(ArmWords, cases))
    uses = (
        (words[case], side, written.get(value, value))
        for case, side, one in runs
        if (value := _field(one.run, name)) is not None
    )
    if only_repeats_the_fact(uses):
        return Refined(
            values=[None] * len(runs),
            assumption=f"{PREFIX}{name} only repeats the fact, and is not compared.",
        )
    values = [one.values.get(PREFIX + name) for _, _, one in runs]
    # Without repeats, two labels that are each given once are a change like any other.
    values = [
        str(_field(one.run, name)) if value == _OTHER and is_single(cases[case]) else value
        for value, (case, _, one) in zip(values, runs, strict=True)
    ]
    if any(isinstance(value, str) for value in values):
        values = [
            _ABSENT if value is None and one.status == "ok" and one.run.other_fields else value
            for value, (_, _, one) in zip(values, runs, strict=True)
        ]
    return Refined(values=values)
