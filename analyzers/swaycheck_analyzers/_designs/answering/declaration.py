"""The fields, the grader and the documents' stances that a study, a file or a caller declares."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.stored import refuse_newer
from swaycheck_analyzers._designs.study_file import explained, parse_toml
from swaycheck_analyzers._engine.config import STUDY_FORMAT
from swaycheck_analyzers._read.answers.declared import PREFIX, FieldSpec, GraderSpec, check_fields
from swaycheck_analyzers._read.files.text import read_text
from swaycheck_analyzers._read.stance import read_stances

ASK = "ask"  # in place of a file of stances
AnswerOption = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True, slots=True, kw_only=True)
class Declaration:
    """How to read what the built-in reading cannot. An empty one is false."""

    fields: Mapping[str, FieldSpec] = field(default_factory=dict)
    grader: GraderSpec | None = None
    folder: Path = Path()  # in which its functions' modules are
    functions: Mapping[str, Callable[[Any], object]] = field(default_factory=dict)  # given as such, by field
    stances: Mapping[str, float] = field(default_factory=dict)  # by document
    asks_stances: bool = False

    def __bool__(self) -> bool:
        return bool(self.fields or self.stances or self.asks_stances)

    def with_functions(self, given: Mapping[str, Callable[[Any], object]]) -> "Declaration":
        """Return it with those of a study's functions that its fields name."""
        named = {
            name: found for name, spec in self.fields.items() if (found := given.get(spec.function or ""))
        }
        return replace(self, functions=named)

    @property
    def needs_texts(self) -> bool:
        """Whether runs must be read with their calls."""
        return bool(self.fields or self.asks_stances)

    @property
    def columns(self) -> dict[str, str]:
        """The column that would hold each field in a table, as `fields` of the readers."""
        return {
            PREFIX + name: spec.path or name
            for name, spec in self.fields.items()
            if spec.path or not (spec.function or spec.ask)
        }


class _AnswerFile(msgspec.Struct, forbid_unknown_fields=True):
    format: int = STUDY_FORMAT
    answer: dict[str, FieldSpec] = {}
    grader: GraderSpec | None = None


def declaration_of(
    answer: AnswerOption | None,
    stance: str | os.PathLike[str] | None = None,
    *,
    planned: Declaration | None = None,
) -> Declaration:
    """Return what `--answer` and `--stance` declare, added to what a study has `planned`."""
    planned = planned or Declaration()
    functions: dict[str, Callable[[Any], object]] = {}
    place, folder, text = "answer=", Path(), None
    if isinstance(answer, str | os.PathLike):
        place, folder, text = os.fspath(answer), Path(answer).parent, read_text(answer)
        content = parse_toml(Path(answer), text)
        refuse_newer(place, content.get("format"), STUDY_FORMAT)
        if "agent" in content:  # a whole study
            content = {key: content[key] for key in ("answer", "grader") if key in content}
    else:
        content = _as_file(answer or {}, functions)
    try:
        given = msgspec.convert(content, _AnswerFile, strict=False)
    except msgspec.ValidationError as error:
        raise explained(str(error), _AnswerFile, place, text) from error
    if answer is not None and not (given.answer or given.grader):
        raise InputError(
            f"{place}: it declares no field. Add a table such as [answer.triage], with `labels`."
        )
    grader = given.grader or planned.grader
    check_fields(given.answer, grader, place)
    if stance == ASK and grader is None:
        raise InputError("--stance ask needs a model. Give --answer a file with a [grader] table.")
    return Declaration(
        fields={**planned.fields, **given.answer},
        grader=grader,
        folder=folder,
        functions=functions,
        stances=read_stances(Path(stance)) if stance and stance != ASK else {} if stance else planned.stances,
        asks_stances=stance == ASK if stance else planned.asks_stances,
    )


def _as_file(answer: object, functions: dict[str, Callable[[Any], object]]) -> dict[str, Any]:
    """Return fields by name, or a file's tables, as a file's content. Functions are moved to `functions`."""
    if not isinstance(answer, Mapping):
        raise InputError('answer= takes a file, or fields by name, as in {"triage": {"labels": ["a", "b"]}}.')
    inner = answer.get("answer")
    is_file = isinstance(inner, Mapping) and inner.keys().isdisjoint(("labels", "scale"))
    fields = dict(answer["answer"]) if is_file else {k: v for k, v in answer.items() if k != "grader"}
    for name, table in fields.items():
        if isinstance(table, Mapping) and callable(table.get("function")):
            functions[name], fields[name] = table["function"], {**table, "function": "given:function"}
    return {"answer": fields, "grader": answer.get("grader")}
