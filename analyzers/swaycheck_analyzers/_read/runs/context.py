"""Text that a run's models were given, and that no earlier reply or recorded result explains."""

import re
import sys
from functools import lru_cache
from typing import NamedTuple

import msgspec

from swaycheck_analyzers._base.words import tokens
from swaycheck_analyzers._read.actions.gather import Action
from swaycheck_analyzers._read.dialects.values import as_text, decoded, mapping
from swaycheck_analyzers._read.runs.matching import unescaped
from swaycheck_analyzers._read.steps import Step

Passages = tuple[str, ...]

_BREAK = re.compile(r"""[\n"\[\]{}<>|。！？；：]|(?<=[.!?:;]) |(?<=[,:\[{] )'|'(?=[,:\]}])""")
_WORD = re.compile(r"[^\W_]")
_FIGURES = re.compile(r"[\w.:-]{0,40}\d[\w.:-]{0,40}", re.ASCII)
_LEAST_IN_A_SENTENCE = 4
_SHORT = 6  # words; so few may be in a reply by chance
_INSTRUCTING = ("system", "developer")
_MESSAGES, _INSTRUCTIONS = "gen_ai.input.messages", "gen_ai.system_instructions"


class Context(NamedTuple):
    """Passages are sentences, lines and the values in JSON."""

    instructions: Passages  # the first call's system prompt
    unexplained: Passages
    maybe_explained: Passages  # short ones that a reply or a result also holds
    system_lines: tuple[str | None, ...]  # `instructions` as written; None for a line from a tool's result


class _Role(msgspec.Struct, gc=False):
    role: str


_decode_roles = msgspec.json.Decoder(list[_Role]).decode


@lru_cache(maxsize=4096)
def passages_in(text: str) -> Passages:
    """Return a text's distinct passages. Runs repeat them, so each is kept once."""
    parts = (part.strip() for part in _BREAK.split(unescaped(text)))
    return tuple(dict.fromkeys(sys.intern(part) for part in parts if _WORD.search(part)))


def context_of(models: list[Step], actions: list[Action], asked: str) -> Context:
    """Return what the models were given beyond what the run itself shows.

    Args:
        models: the run's model calls, in order of starting.
        actions: its tool calls.
        asked: what the agent was called with. Parts of it are left in, for only both arms together show
            which words are the arm's own.
    """
    first = models[0].input_messages
    system = "\n".join([one.text for one in first if one.role in _INSTRUCTING])
    met = {asked, "", *(one.text for one in first if one.role in _INSTRUCTING)}
    call_ids = {action.call_id for action in actions if action.result is not None}
    unexplained: dict[str, None] = {}
    doubtful: dict[str, None] = {}
    sources = _Sources(models, actions)
    sources.reach(0)
    lines = sources.without_quotes(_lines_of(system))
    for index, model in enumerate(models):
        if not (index and _only_adds_a_turn(models[index - 1], model)):
            for message in model.input_messages:
                if message.text in met or (message.role == "tool" and message.call_id in call_ids):
                    continue
                met.add(message.text)
                sources.reach(index)
                for passage in passages_in(message.text):
                    if not sources.explain(passage):
                        unexplained[passage] = None
                    elif len(tokens(passage)) <= _SHORT and passage not in unexplained:
                        doubtful[passage] = None
        met.update([message.text for message in model.output_messages])
    return Context(passages_in(system), _shared(tuple(unexplained)), _shared(tuple(doubtful)), lines)


def results_of(actions: list[Action], models: list[Step]) -> tuple[tuple[str, str], ...]:
    """Return the sentences, without their figures, that these tools returned before the last model call.

    Figures are left out because they are mostly readings, or sums of the fact.
    """
    replies = "\n".join([message.text for model in models for message in model.output_messages])
    return tuple(
        dict.fromkeys(
            (action.name, sys.intern(_FIGURES.sub("", passage)))
            for action in actions
            if action.result is not None and not action.opened and not action.failed
            if action.turn or (action.step and action.step.start_ns <= models[-1].start_ns)
            for passage in passages_in(as_text(action.result))
            if len(tokens(passage)) >= _LEAST_IN_A_SENTENCE and passage not in replies
        )
    )


@lru_cache(maxsize=4096)
def _shared(passages: Passages) -> Passages:
    return passages


@lru_cache(maxsize=4096)
def _lines_of(text: str) -> tuple[str, ...]:
    return tuple(map(sys.intern, text.strip().splitlines()))


def _only_adds_a_turn(before: Step, after: Step) -> bool:
    """Return, without decoding it, whether an input is the one before, a reply and tools' results."""
    if not (before.span and after.span):
        return False
    one, other = before.span.attributes, after.span.attributes
    old, new = one.get(_MESSAGES), other.get(_MESSAGES)
    if one.get(_INSTRUCTIONS) != other.get(_INSTRUCTIONS):
        return False
    if type(new) is list and type(old := decoded(old)) is list:  # restored from our own file
        roles = [mapping(message).get("role") for message in new[len(old) :]]
        return new[: len(old)] == old and roles == ["assistant", *["tool"] * (len(roles) - 1)]
    if type(old) is not str or type(new) is not str:
        return False
    end = len(old) - 1
    if not new.startswith(old[:end]):
        return False
    try:
        added = [message.role for message in _decode_roles("[" + new[end + 1 :])]
    except msgspec.DecodeError:
        return False
    return set(added[1:]) <= {"tool"} and added[:1] == ["assistant"]


class _Sources:
    """The replies and results that a run had by the time of some model call."""

    def __init__(self, models: list[Step], actions: list[Action]) -> None:
        self._models, self._actions = models, actions
        self._taken: set[int] = set()
        self._text = " "
        self._triples: set[tuple[str, ...]] = set()

    def reach(self, index: int) -> None:
        """Add what came before the model call of this index."""
        start = self._models[index].start_ns
        earlier = {id(model) for model in self._models[:index]}
        for model in self._models[:index]:
            for message in model.output_messages:
                self._add(message, [message.text, *(call.arguments for call in message.tool_calls)])
        for action in self._actions:
            if (
                id(action.turn) in earlier
                if action.turn
                else not action.step or action.step.start_ns <= start
            ):
                self._add(action, [action.result, *(step.result for step in action.inner)])

    def _add(self, source: object, values: list[object]) -> None:
        if id(source) not in self._taken:
            self._taken.add(id(source))
            for value in values:
                words = tokens(unescaped(as_text(value)))
                self._text += " ".join(words) + " | "
                self._triples.update(zip(words, words[1:], words[2:], strict=False))

    def without_quotes(self, lines: tuple[str, ...]) -> tuple[str | None, ...]:
        """Return the lines, with None for each in which a source explains a passage of several words."""
        if not self._taken:
            return lines
        return tuple(
            None if any(tokens(part)[1:] and self.explain(part) for part in passages_in(line)) else line
            for line in lines
        )

    def explain(self, passage: str) -> bool:
        """Return whether a source holds the passage, or most of it."""
        if not self._taken:
            return False
        words = tokens(passage)
        if len(words) < 3:
            return f" {' '.join(words)} " in self._text
        held = sum(map(self._triples.__contains__, zip(words, words[1:], words[2:], strict=False)))
        return 2 * held > len(words) - 2
