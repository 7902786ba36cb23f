"""A run's tool calls, each once, though a request, a span and later histories may all show one."""

import re
from typing import Any

import msgspec

from swaycheck._contract import names
from swaycheck_analyzers._read.actions.documents import Document
from swaycheck_analyzers._read.actions.roles import Ground, Role, role_of
from swaycheck_analyzers._read.actions.text_calls import calls_in, observations
from swaycheck_analyzers._read.dialects.messages import exchanges
from swaycheck_analyzers._read.dialects.values import as_text
from swaycheck_analyzers._read.duplicates import argument_values
from swaycheck_analyzers._read.steps import Message, Step, ToolCall

# A span follows its request closely, so only this many unanswered requests of a tool are tried.
_WINDOW = 64
_WAITS = re.compile("Interrupt|WaitingFor")  # the errors by which a tool waits for a person


class Action(msgspec.Struct, gc=False):
    """One tool call or search. None means not observed."""

    name: str
    arguments: Any
    call_id: str | None = None
    turn: Step | None = None  # the model call that asked for it
    step: Step | None = None  # its own span
    result: Any = None
    failed: bool = False
    inner: tuple[Step, ...] = ()  # the retrievals and HTTP requests that it made
    role: Role | None = None
    ground: Ground = "name"
    queries: list[str] | None = None
    documents: list[Document] | None = None  # that it retrieved
    opened: list[Document] | None = None  # that it read
    in_first_message: bool = True  # of the reply that asked for it
    only_asked: bool = False  # it was refused, or is a reply in the form of a call

    @property
    def ran(self) -> bool:
        """Whether there is proof that it ran, which a model's request is not."""
        return not self.only_asked and (self.step is not None or self.result is not None or bool(self.inner))


def is_inferred(step: Step) -> bool:
    """Return whether a tool's step was made from a request and a result, and not seen running."""
    return step.span is None or names.INFERRED in step.span.attributes


def gather(steps: list[Step]) -> list[Action]:
    """Return the calls in the order asked for or, where no model asked, made. They have no roles yet."""
    actions: list[Action] = []
    models: list[Step] = []
    waiting: dict[str, list[Action]] = {}
    by_span: dict[str | None, Action] = {}
    inner: list[Step] = []
    unasked: list[Step] = []
    halted: list[Action] = []
    for step in steps:
        if step.kind == "model":
            models.append(step)
            for action in _asked(step):
                actions.append(action)
                if action.result is None:
                    waiting.setdefault(action.name, []).append(action)
        elif step.kind == "retrieval" or step.over_http:
            inner.append(step)
        elif step.kind == "tool":
            known = (
                (halted and _resumed(halted, waiting, step))
                or _request_for(waiting.get(step.name), step)
                or _redirected(waiting, step, models)
            )
            action = by_span[step.span_id] = known or Action(step.name, step.arguments, step.call_id)
            action.step, action.result, action.failed = step, step.result, step.failed
            if not known:
                actions.append(action)
                unasked.append(step)
            elif action.arguments != step.arguments:
                action.arguments = _as_run(action.arguments, step.arguments)
            if step.failed:
                halted.append(action)
    size = len(actions)
    if models:
        _read_histories(actions, models, has_spans=bool(by_span))
        _read_observations(actions, models)
    if unasked and models:
        _merge_renamed(actions, unasked, by_span, models)
    if inner:
        _place_inner(actions, inner, by_span, models)
    if len(actions) != size or inner:
        actions.sort(key=lambda action: origin.start_ns if (origin := action.turn or action.step) else 0)
    return _without_other_choices(actions) if any(model.has_choices for model in models) else actions


def _without_other_choices(actions: list[Action]) -> list[Action]:
    """Return the calls without those of unfollowed choices. Where none ran, the first choice counts."""
    followed = {id(action.turn) for action in actions if action.ran}
    return [
        action
        for action in actions
        if action.ran
        or not (action.turn and action.turn.has_choices)
        or (id(action.turn) not in followed and action.in_first_message)
    ]


def _asked(model: Step) -> list[Action]:
    messages = model.output_messages
    if len(messages) == 1:
        calls = messages[0].tool_calls or calls_in(messages[0].text)
        return [Action(call.name, call.arguments, call.id, model) for call in calls]
    actions = []
    for call, result in exchanges(messages):  # a hosted tool's result comes in the same reply
        if call:
            actions.append(Action(call.name, call.arguments, call.id, model))
            actions[-1].in_first_message = any(call is first for first in messages[0].tool_calls)
            _set_result(actions[-1], result)
    return actions


def _set_result(action: Action, result: Message | None) -> None:
    if result and action.result is None:
        action.result = result.text
        action.failed = action.failed or result.failed


def _request_for(waiting: list[Action] | None, step: Step) -> Action | None:
    """Take and return the request that a span carries out. Ids may be absent, reused or made up."""
    if not waiting:
        return None
    first = waiting[0]
    in_order = first.turn is waiting[-1].turn and first.arguments == step.arguments
    if len(waiting) == 1 or (in_order and step.call_id in (None, first.call_id)):
        return waiting.pop(0)
    values = argument_values(step.arguments)

    def fit(place: int) -> tuple[bool, int, int]:
        action = waiting[place]
        shared = sum(value in values for value in argument_values(action.arguments))
        same_id = step.call_id is not None and step.call_id == action.call_id
        return same_id, shared, action.turn.start_ns if action.turn else 0

    return waiting.pop(max(range(max(0, len(waiting) - _WINDOW), len(waiting)), key=fit))


def _resumed(halted: list[Action], waiting: dict[str, list[Action]], step: Step) -> Action | None:
    """Take and return the call that a span takes up again, after an interrupt or an error."""
    if any(action.call_id == step.call_id for action in waiting.get(step.name, ())):
        return None  # the model asked anew
    for place, action in enumerate(halted[-_WINDOW:], max(len(halted) - _WINDOW, 0)):
        first = action.step
        if first and (first.name, first.call_id, first.arguments) == (
            step.name,
            step.call_id,
            step.arguments,
        ):
            error = str(first.span.attributes.get("error.type")) if first.span else ""
            if step.call_id or _WAITS.search(error):
                return halted.pop(place)
    return None


def _redirected(waiting: dict[str, list[Action]], step: Step, models: list[Step]) -> Action | None:
    """Take and return the request that a reviewer turned into a call of another tool."""
    for requests in waiting.values() if step.call_id else ():
        for place, action in enumerate(requests):
            # With a value in common, it may be the same tool under another name.
            if action.call_id == step.call_id and action.turn is models[-1] and not _fit(step, action)[0]:
                action.name, action.arguments = step.name, step.arguments
                return requests.pop(place)
    return None


def _as_run(asked: Any, given: Any) -> Any:
    """Return a call's arguments after any edit. A span may also rename them, wrap them or add defaults."""
    if type(asked) is not dict or type(given) is not dict:
        return asked
    if all(given.get(key, value) == value for key, value in asked.items()):
        return asked
    return {key: value for key, value in given.items() if key in asked or type(value) is not dict}


def _read_observations(actions: list[Action], models: list[Step]) -> None:
    """Find the results that went back to the model as text."""
    if all(action.result is not None for action in actions):
        return
    turns: dict[int, list[Action]] = {}
    for action in actions:
        turns.setdefault(id(action.turn), []).append(action)
    for place, model in enumerate(models, 1):
        asked = turns.get(id(model), [])
        if any(action.result is None and not action.failed for action in asked):
            for action, result in zip(asked, observations(model, models[place:], len(asked)), strict=False):
                action.result = result if action.result is None else action.result


def _read_histories(actions: list[Action], models: list[Step], *, has_spans: bool) -> None:
    """Find results, and calls whose request went unrecorded, in what later model calls were sent."""
    complete = all(model.output_messages or model.failed for model in models)
    if complete and has_spans and all(action.result is not None for action in actions):
        return
    last = exchanges(models[-1].input_messages)
    if complete and len(last) == len(actions) and all(map(_is_same, actions, last)):
        for action, (_, result) in zip(actions, last, strict=True):
            _set_result(action, result)
        return
    known: dict[tuple[str | None, str], list[Action]] = {}
    for action in actions:
        known.setdefault((action.call_id, action.name), []).append(action)
    first = models[0].input_messages
    remembered = exchanges(first[: opening_length(first)])
    previous: dict[str | None, Step] = {}
    for model in models:
        pairs = exchanges(model.input_messages)
        claimed: set[int] = set()
        for call, result in pairs[len(remembered) :] if pairs[: len(remembered)] == remembered else pairs:
            found = _retold_action(actions, known, call, result, model, claimed)
            if found is None and call is not None:
                if (found := _under_another_id(actions, call, pairs, model)) is None:
                    found = Action(call.name, call.arguments, call.id, previous.get(model.parent_id))
                    actions.append(found)
                known.setdefault((call.id, call.name), []).append(found)
            if found:
                claimed.add(id(found))
                _set_result(found, result)
        previous[model.parent_id] = model


def _under_another_id(
    actions: list[Action], call: ToolCall, history: list[tuple[ToolCall | None, Message | None]], model: Step
) -> Action | None:
    """Return the open request that a client sent back under an id of its own choosing."""
    told = {one.id for one, _ in history if one}
    for action in actions:
        is_open = action.result is None and action.turn and action.turn.start_ns < model.start_ns
        if (
            is_open
            and action.call_id not in told
            and (action.name, action.arguments) == (call.name, call.arguments)
        ):
            return action
    return None


def opening_length(messages: tuple[Message, ...]) -> int:
    """Return how many messages there are up to the user's last. Any turns among them predate the run."""
    for index in range(len(messages), 0, -1):
        if messages[index - 1].role == "user":
            return index
    return 0


def _is_same(action: Action, exchange: tuple[ToolCall | None, Message | None]) -> bool:
    call = exchange[0]
    return call is not None and (call.id, call.name, call.arguments) == (
        action.call_id,
        action.name,
        action.arguments,
    )


def _retold_action(
    actions: list[Action],
    known: dict[tuple[str | None, str], list[Action]],
    call: ToolCall | None,
    result: Message | None,
    model: Step,
    claimed: set[int],
) -> Action | None:
    """Return the action that an entry of a history repeats."""
    if call is None:  # a thread kept on the server shows only the result
        call_id = result.call_id if result else None
        tiers = [[a for a in actions if a.call_id == call_id and a.result is None]]
    else:
        same_id = known.get((call.id, call.name), [])
        values = argument_values(call.arguments)
        tiers = [
            [a for a in same_id if argument_values(a.arguments) == values] or (same_id if call.id else [])
        ]
        if not tiers[0]:
            named = [a for a in actions if a.name == call.name and not (a.turn and a.call_id and call.id)]
            tiers.append([a for a in named if a.arguments is None or argument_values(a.arguments) == values])
    for action in (action for tier in tiers for action in tier):
        if id(action) not in claimed and not (action.turn and action.turn.start_ns > model.start_ns):
            if action.arguments is None and call:
                action.arguments = call.arguments
            return action
    return None


def _merge_renamed(
    actions: list[Action], unasked: list[Step], by_span: dict[str | None, Action], models: list[Step]
) -> None:
    """Join each request with the span of a function that carried it out under another name."""
    unspanned = _unspanned(actions)
    absorbed = set()
    for step in unasked if unspanned else ():
        if step.parent_id in by_span or by_span[step.span_id].turn:
            continue
        owner = _owner_beside(step, unspanned.get(id(_turn_before(step, models)), []))
        shares_value, shares_role, _ = _fit(step, owner) if owner else (False, False, 0)
        if owner and (shares_value or (step.role and shares_role)):
            absorbed.add(id(by_span[step.span_id]))
            owner.inner += (step,)
            by_span[step.span_id] = owner
    actions[:] = [action for action in actions if id(action) not in absorbed]


def _place_inner(
    actions: list[Action], inner: list[Step], by_span: dict[str | None, Action], models: list[Step]
) -> None:
    """Give each retrieval and HTTP request to the call that made it, or else make it a call of its own."""
    unspanned: dict[int, list[Action]] | None = None
    for step in inner:
        owner = by_span.get(step.parent_id)
        if owner is None:
            unspanned = _unspanned(actions) if unspanned is None else unspanned
            turn = _turn_before(step, models) if unspanned else None
            owner = _owner_beside(step, unspanned.get(id(turn), []))
        if owner is None:
            owner = Action(step.name, step.arguments, step.call_id, None, step, step.result, step.failed)
            actions.append(owner)
        else:
            owner.inner += (step,)
        by_span[step.span_id] = owner


def _unspanned(actions: list[Action]) -> dict[int, list[Action]]:
    """Return by model call the requests that have no real span, whose inner steps lie beside them."""
    turns: dict[int, list[Action]] = {}
    for action in actions:
        if action.turn and (action.step is None or is_inferred(action.step)):
            turns.setdefault(id(action.turn), []).append(action)
    return turns


def _turn_before(step: Step, models: list[Step]) -> Step | None:
    for model in reversed(models):
        if model.start_ns <= step.start_ns and model.parent_id == step.parent_id:
            return model
    return None


def _owner_beside(step: Step, asked: list[Action]) -> Action | None:
    return max(asked, key=lambda action: _fit(step, action), default=None)


def _fit(step: Step, action: Action) -> tuple[bool, bool, int]:
    """Return whether a step uses a request's argument, whether their roles agree, and how free it is."""
    made = as_text(step.arguments).casefold()
    given = [value.casefold() for value in argument_values(action.arguments) if type(value) is str]
    same_role = role_of(action.name, action.arguments, None)[0] == step.role
    return any(value in made for value in given if value), same_role, -len(action.inner)
