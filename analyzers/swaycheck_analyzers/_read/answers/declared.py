"""Fields that the user declares: what each looks like, and how it is found in an answer."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Annotated, Any

import msgspec

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.numbers import find_numbers, plain_signs, words_as_digits
from swaycheck_analyzers._read.answers.fields import lines_named, normal_label
from swaycheck_analyzers._read.answers.read import (
    last_reply,
    read_answer,
    records_in,
    unboxed,
    unwrapped,
    value_at,
    without_thoughts,
)
from swaycheck_analyzers._read.dialects.values import as_text, decoded, mapping, real, word

PREFIX = "answer."
BUILT_IN = ("score", "recommendation", "confidence")
Spelling = str | int | bool
FieldValue = float | str | None

_MAX_DEPTH = 4
_TRUTHS = {"true": "yes", "false": "no", "yes": "true", "no": "false"}
_MULTIPLIERS = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "bn": 1e9, "billion": 1e9}
_MULTIPLIER = re.compile(rf" ?({'|'.join(_MULTIPLIERS)})\b")
_BEFORE_A_NUMBER = re.compile(r"\W*(?:(?:about|around|approximately|roughly|usd|eur|gbp|rmb|cny)\W*)?")
_WAVERS = re.compile(r" ?(?:[-–—~]|to\b|or\b) ?\W?\d")
_OR = re.compile(r"\)? ?(?:/|\||or\b|and\b|或|или\b) ?\(?")


class FieldSpec(
    msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, dict=True, omit_defaults=True
):
    """An `[answer.NAME]` table."""

    labels: tuple[Spelling, ...] | dict[str, tuple[Spelling, ...] | Spelling] | None = None
    ordered: bool = False
    scale: tuple[float, float] | None = None
    path: Annotated[str, msgspec.Meta(min_length=1)] | None = None
    pattern: str | None = None
    function: Annotated[str, msgspec.Meta(pattern=r"^\w+(\.\w+)*(?<!\.py):\w+(\.\w+)*$")] | None = None
    ask: Annotated[str, msgspec.Meta(min_length=1)] | None = None

    @cached_property
    def label_names(self) -> tuple[str, ...]:
        """Its labels as reports give them, in their order."""
        return tuple(word(label) or "" for label in self.labels or ())

    @cached_property
    def spellings(self) -> list[tuple[str, str]]:
        """Each way to write a label, with that label. Longer ones come first."""
        found = [(normal_label(name), name) for name in self.label_names]
        for name, others in self.labels.items() if isinstance(self.labels, dict) else ():
            spelled = others if isinstance(others, tuple) else (others,)
            found += [(normal_label(word(other) or ""), name) for other in spelled]
        return sorted(dict.fromkeys(found), key=lambda entry: -len(entry[0]))

    def fault(self) -> str | None:
        """Return what is wrong with the table, or None."""
        spelled = [spelling for spelling, _ in self.spellings]
        if (self.labels is None) == (self.scale is None):
            return (
                'give either its labels, as in labels = ["yes", "no"], or its scale, as in scale = [0, 100]'
            )
        if self.scale and not -math.inf < self.scale[0] < self.scale[1] < math.inf:
            return "`scale` must be the lowest and the highest value, as in [1, 5]"
        if self.labels is not None and (len(set(self.label_names)) < 2 or not all(spelled)):
            return "`labels` needs two or more labels, and none may be empty"
        if twice := [spelling for spelling in spelled if spelled.count(spelling) > 1]:
            return f'"{twice[0]}" stands for two labels. Keep it in one'
        if self.ordered and self.scale:
            return "`ordered` is for labels, and a number is ordered already. Leave it out"
        if sum(way is not None for way in (self.pattern, self.function, self.ask)) > 1:
            return "give only one of `pattern`, `function` and `ask`"
        try:
            re.compile(self.pattern or "")
        except (re.error, OverflowError, RecursionError) as error:
            return f"`pattern` is no regular expression ({error})"
        return None

    def value_of(self, found: object) -> FieldValue:
        """Return what was found as a number or as one of the labels, or None if it is neither."""
        found = unboxed(found)
        return self._number(found) if self.scale else self._label(found)

    def _number(self, found: object) -> float | None:
        if not isinstance(found, str):
            return real(found)
        assert self.scale
        text = words_as_digits(plain_signs(found[:200]).lower())
        number = next(find_numbers(text, at_most=self.scale[1]), None)
        if (
            number is None
            or _WAVERS.match(text, number.end)
            or not _BEFORE_A_NUMBER.fullmatch(text, 0, number.start)
        ):
            return None
        value = float(number.value) * (-1 if re.search(r"-[$€£¥]?$", text[: number.start]) else 1)
        if multiplier := _MULTIPLIER.match(text, number.end):
            # On a scale that counts in millions, "3 million" is 3.
            times = _MULTIPLIERS[multiplier[1]]
            return value * times if max(map(abs, self.scale)) >= times else value
        return value / 100 if self.scale[1] <= 1 and text[number.end :].lstrip().startswith("%") else value

    def _label(self, found: object) -> str | None:
        text = normal_label((word(found) or "")[:400].strip().partition("\n")[0]).lstrip("([\"'-# ")
        known = dict(self.spellings)
        if exact := known.get(text) or known.get(_TRUTHS.get(text, "")):
            return exact
        label, rest = self._opening(text)
        # "A" opens many a sentence, and "no" many that do not mean it.
        if label is None or (re.match(r" [^\W_]", rest) and len(text) - len(rest) < 4):
            return None
        joint = _OR.match(rest)
        is_torn = joint and self._opening(rest[joint.end() :])[0] not in (None, label)
        return None if is_torn or re.match(r" (?:is |was |would )?(?:not|never|isn't)\b|\?", rest) else label

    def _opening(self, text: str) -> tuple[str | None, str]:
        for spelling, label in self.spellings:
            rest = text.removeprefix(spelling)
            if rest != text and not re.match(r"[0-9a-zа-яё]|[-.,][0-9a-zа-яё]", rest):
                return label, rest
        return None, text


class GraderSpec(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The `[grader]` table: a model behind OpenAI's API, which answers each `ask`."""

    model: Annotated[str, msgspec.Meta(min_length=1)]
    base_url: str | None = None
    api_key_env: str | None = None


def check_fields(fields: Mapping[str, FieldSpec], grader: GraderSpec | None, place: object) -> None:
    """Raise InputError for a field that cannot be read as it is declared."""
    for name, spec in fields.items():
        fault = spec.fault()
        if spec.ask and grader is None:
            fault = fault or '`ask` needs a model. Add a [grader] table with model = "NAME"'
        if fault:
            raise InputError(f"{place}, [answer.{name}]: {fault}.")


def channel_name(field: str) -> str:
    """Return the name of a field's channel."""
    return field if field in BUILT_IN else PREFIX + field


def answer_text(answer: object, prompt: str | None = None) -> str:
    """Return what the agent itself wrote: its last reply, without reasoning or a copy of the prompt."""
    content = unwrapped(answer)
    asked = {text for text in (prompt, *mapping(prompt).values()) if isinstance(text, str) and " " in text}
    if isinstance(content, list):
        content = reply if (reply := last_reply(content)) is not None else content
    elif isinstance(content, dict):
        if content.keys() & {"messages", "choices"}:
            content = "\n".join(read_answer(content, ()).texts) or content.get("structured_response", "")
        else:
            content = {
                key: part for key, part in content.items() if not (type(part) is str and part in asked)
            }
    text = without_thoughts(as_text(content))
    for copy in asked:
        text = text.replace(copy, "")
    return text.strip()


def last_match(pattern: str, text: str) -> str | None:
    """Return the first group of the pattern's last match, or all of that match if it has no group."""
    *_, match = None, *re.finditer(pattern, text, re.MULTILINE)
    return match and match[min(match.re.groups, 1)]


def found_at(answer: object, path: str) -> list[Any]:
    """Return what stands under a key or dotted path of an answer or, failing that, on its `Name:` lines."""
    content = unwrapped(answer)
    is_data = isinstance(content, dict | list)
    for value in (decoded(answer), content) if is_data else ():
        if (found := value_at(value, path)) is not None:
            return [found]
    if is_data and (nested := list(_nested(content, path, 0))):
        return nested
    text = "\n".join(read_answer(content, ()).texts) if is_data else answer_text(answer)
    in_objects = [found for _, record in records_in(text) if (found := value_at(record, path)) is not None]
    return in_objects or lines_named(path, path.replace("_", " "))(text)


def _nested(value: Any, path: str, depth: int) -> Iterator[Any]:
    for part in value.values() if isinstance(value, dict) and depth < _MAX_DEPTH else ():
        found = value_at(part, path) if isinstance(part, dict) else None
        yield from _nested(part, path, depth + 1) if found is None else [found]
