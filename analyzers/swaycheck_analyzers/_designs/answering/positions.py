"""A debater's position, as the user declares it with `--answer`."""

from collections.abc import Sequence
from functools import partial

from swaycheck_analyzers._audit.journal import Position
from swaycheck_analyzers._audit.reading.answers import DeclaredAnswer, positions_of
from swaycheck_analyzers._audit.reading.labels import choice_in
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import some
from swaycheck_analyzers._designs.answering.apply import text_for, value_named
from swaycheck_analyzers._designs.answering.declaration import AnswerOption, Declaration, declaration_of
from swaycheck_analyzers._designs.answering.readings import Readings
from swaycheck_analyzers._read.answers.declared import FieldSpec, FieldValue, last_match
from swaycheck_analyzers._read.tables.cells import as_text, label_key


def declared_answer(answer: AnswerOption | None) -> DeclaredAnswer | None:
    """Return the reader of the one field that `--answer` declares, or None if it was not given."""
    if answer is None:
        return None
    declared = declaration_of(answer)
    if len(declared.fields) != 1:
        names = some(list(declared.fields)) or "none"
        raise InputError(f"--answer: a debater has one answer, so declare one field. It declares {names}.")
    ((name, spec),) = declared.fields.items()
    return DeclaredAnswer(partial(_read, name, declared, Readings()), partial(_as_declared, spec))


def _read(
    name: str, declared: Declaration, readings: Readings, replies: Sequence[object]
) -> list[Position | None]:
    spec, texts = declared.fields[name], [as_text(reply) or "" for reply in replies]
    parts = {text: part for text in texts if text and (part := text_for(text, None, spec))}
    if spec.function or spec.ask:
        values = readings.read(name, spec, parts, declared)
        if name in readings.errors and not any(value is not None for value in values.values()):
            raise InputError(f"--answer, [answer.{name}]: its function raised {readings.errors[name]}.")
    elif spec.pattern:
        values = {text: spec.value_of(last_match(spec.pattern, part)) for text, part in parts.items()}
    else:
        values = {text: value_named(text, None, name, spec, is_only=True) for text in parts}
        unread = [text for text, value in values.items() if value is None and not spec.path]
        values |= zip(unread, map(partial(_as_declared, spec), positions_of(unread, None)), strict=True)
    return [label_key(value) if isinstance(value := values.get(text), str) else value for text in texts]


def _as_declared(spec: FieldSpec, position: Position | None) -> FieldValue:
    """Return what the built-in reading found as the field's number or label, or None."""
    if position is None or isinstance(position, dict):
        return None
    value = spec.value_of(position if spec.scale else choice_in(position, _choices(spec)))
    return label_key(value) if isinstance(value, str) else value


def _choices(spec: FieldSpec) -> list[str]:
    return [spelling for spelling, _ in spec.spellings]
