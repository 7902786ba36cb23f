"""Gives runs the values of their declared fields, and the stances of their documents."""

import dataclasses
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import runs_of, some
from swaycheck_analyzers._designs.answering.declaration import Declaration
from swaycheck_analyzers._designs.answering.readings import Readings
from swaycheck_analyzers._designs.diagnostics.arms import PROBE
from swaycheck_analyzers._read.answers.declared import (
    PREFIX,
    FieldSpec,
    FieldValue,
    answer_text,
    found_at,
    last_match,
)
from swaycheck_analyzers._read.answers.ratings import recommendations_in
from swaycheck_analyzers._read.dialects.values import as_text, mapping
from swaycheck_analyzers._read.runs.calls import without_model_calls
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._read.runs.record import Run, RunSet
from swaycheck_analyzers._read.runs.selection import EVERY_RUN, Selection
from swaycheck_analyzers._read.stance import STANCES

STANCE = "stance"
_STANCE_FIELD = FieldSpec(
    labels=tuple(STANCES), ask="Is this document favourable, neutral or adverse for what it is about?"
)
_OF_THE_PRESET = ("unreadable_answers", "ambiguous_answers", "unreadable_score")
_LONGEST_BARE_VALUE = 60  # characters of an answer that is nothing but the value


def load_declared(
    inputs: list[Any],
    fields: Mapping[str, str],
    declared: Declaration,
    *,
    cluster: str | None = None,
    need_arms: bool = False,
    selection: Selection = EVERY_RUN,
) -> RunSet:
    """Return what `load_runs` does, as the declaration reads it."""
    loaded = load_runs(
        inputs,
        fields={**fields, **declared.columns},
        cluster=cluster,
        progress=True,
        need_arms=need_arms,
        selection=selection,
        with_calls=declared.needs_texts and without_model_calls,
    )
    return with_declared(loaded, declared)


def with_declared(loaded: RunSet, declared: Declaration, readings: Readings | None = None) -> RunSet:
    """Return the runs as the declaration reads them. They need their calls if it `needs_texts`."""
    readings = readings or Readings()
    runs, notices = loaded.runs, loaded.notices
    if declared.fields:
        columns = {
            name: _column(name, spec, runs, declared, readings) for name, spec in declared.fields.items()
        }
        runs = [
            _with_values(run, {name: columns[name][at] for name in columns}, declared)
            for at, run in enumerate(runs)
        ]
        runs = _without_doubles(runs, declared.fields)
        notices = [notice for notice in notices if notice.code not in _OF_THE_PRESET]
        notices += _unread_notices(runs, declared.fields, readings.errors)
    if declared.stances or declared.asks_stances:
        stances = dict(declared.stances or _graded_stances(runs, declared, readings))
        runs = [replace(run, stances=_own_stances(run, stances)) for run in runs]
        notices = [*notices, *_stance_notices(runs)]
    return dataclasses.replace(loaded, runs=runs, notices=notices)


def _column(
    name: str, spec: FieldSpec, runs: Sequence[Run], declared: Declaration, readings: Readings
) -> list[FieldValue]:
    if spec.function or spec.ask:
        keys = [as_text([run.labels.get(PREFIX + name), _answer(run)]) for run in runs]
        asked = {key: run for key, run in zip(keys, runs, strict=True) if run.labels.get("variant") != PROBE}
        given = {key: text for key, run in asked.items() if (text := _text_for(run, name, spec))}
        values = readings.read(name, spec, given, declared)
        return [values.get(key) for key in keys]
    if spec.pattern:
        texts = [_text_for(run, name, spec) for run in runs]
        return [spec.value_of(last_match(spec.pattern, text)) if text else None for text in texts]
    return [_by_name(run, name, spec, is_only=len(declared.fields) == 1) for run in runs]


def _answer(run: Run) -> str | None:
    return run.calls.answer if run.calls and run.status == "ok" else None


def _text_for(run: Run, name: str, spec: FieldSpec) -> str | None:
    cell, answer = run.labels.get(PREFIX + name), _answer(run)
    if answer is None or (cell and spec.path):
        return cell
    return text_for(answer, run.prompt, spec)


def text_for(answer: str, prompt: str | None, spec: FieldSpec) -> str:
    """Return the answer, or the part of it that `path` names. A function gets it as it was returned."""
    if spec.path:
        return "\n".join(map(as_text, found_at(answer, spec.path)))
    return answer if spec.function else answer_text(answer, prompt)


def _by_name(run: Run, name: str, spec: FieldSpec, *, is_only: bool) -> FieldValue:
    if (cell := run.labels.get(PREFIX + name)) is not None:
        return spec.value_of(cell)
    if (answer := _answer(run)) is None:
        return run.answer.get(name)  # as a table that we wrote keeps it
    return value_named(answer, run.prompt, name, spec, is_only=is_only)


def value_named(answer: str, prompt: str | None, name: str, spec: FieldSpec, *, is_only: bool) -> FieldValue:
    """Return the value under a field's key or on its line, unless two of those disagree."""
    found = found_at(answer, spec.path or name)
    if not found and is_only and not spec.path:
        text = answer_text(answer, prompt)
        found = [text] if len(text) <= _LONGEST_BARE_VALUE else []
    values = set(map(spec.value_of, found)) - {None}
    if not values:  # it may be a line in one of an object's texts
        parts = found if spec.path else mapping(answer_text(answer, prompt)).values()
        texts = [part for part in parts if isinstance(part, str)]
        values = {spec.value_of(inner) for text in texts for inner in found_at(text, name)} - {None}
    return values.pop() if len(values) == 1 else None


def _with_values(run: Run, values: dict[str, FieldValue], declared: Declaration) -> Run:
    """Return a run whose answer counts as read if all its declared fields are."""
    state = "unreadable" if run.status == "ok" else run.answer_state
    run = replace(
        run,
        answer=values,
        answer_state=state if None in values.values() else "read",
        labels={name: label for name, label in run.labels.items() if not name.startswith(PREFIX)},
    )
    if "score" in values:
        score = values["score"]
        run = replace(
            run, score=score if isinstance(score, float) else None, score_scale=declared.fields["score"].scale
        )
    if "recommendation" in values:
        label = values["recommendation"]
        run = replace(run, recommendation=label if isinstance(label, str) else None)
    if "confidence" in values:
        number, scale = values["confidence"], declared.fields["confidence"].scale
        share = (number - scale[0]) / (scale[1] - scale[0]) if scale and isinstance(number, float) else None
        run = replace(run, confidence=share)
    return run


def _without_doubles(runs: list[Run], fields: Mapping[str, FieldSpec]) -> list[Run]:
    """Return the runs without a score or a recommendation that is a declared field read a second time."""
    for rating, blank in (("score", {"score_scale": None}), ("recommendation", {})):
        rated = [run for run in runs if getattr(run, rating) is not None and not run.is_variant]
        for name, spec in fields.items() if rating not in fields else ():
            both = {(getattr(run, rating), run.answer[name]) for run in rated if run.answer[name] is not None}
            if both and all(
                spec.value_of(found) == value or (found,) == recommendations_in(str(value))
                for found, value in both
            ):
                runs = [replace(run, **{rating: None}, **blank) for run in runs]
                break
    return runs


def _pattern_advice(spec: FieldSpec, runs: Sequence[Run]) -> str:
    """Return a `pattern` line for a field's labels, if it reads any of these runs' answers."""
    spellings = [re.escape(spelling).replace(r"\ ", "[ _]") for spelling, _ in spec.spellings]
    if spec.path or min(map(len, spellings), default=0) < 2:  # a lone letter stands in any prose
        return ""
    pattern = rf"(?i)\b({'|'.join(spellings)})\b"
    if not any(spec.value_of(last_match(pattern, run.text or "")) for run in runs):
        return ""
    quoted = json.dumps(pattern, ensure_ascii=False) if "'" in pattern else f"'{pattern}'"
    return f' This line takes the last label that an answer names, even after a "not": pattern = {quoted}'


def _unread_notices(
    runs: Sequence[Run], fields: Mapping[str, FieldSpec], errors: Mapping[str, str]
) -> Iterator[Notice]:
    finished = [run for run in runs if run.status == "ok" and not run.is_variant]
    for name, spec in fields.items():
        if not (unread := [run for run in finished if run.answer[name] is None]):
            continue
        example = min(filter(None, (run.answer_excerpt for run in unread)), default="")
        wanted = "number" if spec.scale else f"label among {some(spec.label_names)}"
        if name in errors:
            fix = f"Its function raised {errors[name]}."
        elif spec.ask or spec.function or spec.pattern:
            fix = f"Check its `{'ask' if spec.ask else 'function' if spec.function else 'pattern'}`."
        else:
            fix = (
                f"It was sought as a key, a column or a line named {some([spec.path or name])}: give it a "
                f"`path`, a `pattern`, a `function` or an `ask`.{_pattern_advice(spec, unread)}"
            )
        such_as = f", such as {example[:80]!r}" if example else ""
        message = (
            f"[answer.{name}] found no {wanted} in {len(unread):,} of {runs_of(len(finished))}{such_as}. "
            f"{fix}"
        )
        yield Notice("unreadable_answers", message)


def _graded_stances(runs: Sequence[Run], declared: Declaration, readings: Readings) -> dict[str, float]:
    reads = any(run.read for run in runs)
    texts: dict[str, str] = {}
    for run in runs:
        for document in (one for tool in (run.calls.tools if run.calls else ()) for one in tool.documents):
            if not reads or document.id in (run.read or ()):
                text = "\n".join(filter(None, (document.title, document.text)))
                texts[document.id] = max(texts.get(document.id, ""), text, key=lambda one: (len(one), one))
    texts = {name: text for name, text in texts.items() if text}
    labels = readings.read(STANCE, _STANCE_FIELD, texts, declared)
    return {name: STANCES[label] for name, label in labels.items() if isinstance(label, str)}


def _own_stances(run: Run, stances: Mapping[str, float]) -> dict[str, float]:
    documents = (*(run.read or ()), *(run.retrieved or ()))
    return run.stances | {name: stances[name] for name in documents if name in stances}


def _stance_notices(runs: Sequence[Run]) -> Iterator[Notice]:
    reads = any(run.read for run in runs)
    documents = {
        name: name in run.stances for run in runs for name in (run.read if reads else run.retrieved) or ()
    }
    untagged = sorted(name for name, tagged in documents.items() if not tagged)
    if len(untagged) == len(documents):
        found = f"They have {some(untagged)}: use those ids." if untagged else "They show no document."
        yield Notice("required_unobserved", f"`stance` was asked for, but no run's document has one. {found}")
    elif untagged:
        message = (
            f"{len(untagged):,} of {len(documents):,} documents have no stance, and are left out of that "
            "channel"
        )
        yield Notice("stance", f"{message}: {some(untagged)}.")
