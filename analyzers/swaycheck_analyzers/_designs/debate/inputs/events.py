"""The table of events: the questions, when each was due, and the outcomes that are known."""

from datetime import timedelta
from pathlib import Path

import msgspec

from swaycheck_analyzers._audit.journal import Position
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._designs.debate.asking.replies import as_label
from swaycheck_analyzers._designs.debate.config import DebateConfig
from swaycheck_analyzers._designs.debate.inputs.clock import Clock, When
from swaycheck_analyzers._designs.debate.inputs.columns import TIME_NAMES, missing_column, open_table
from swaycheck_analyzers._read.tables.cells import is_missing, label_key
from swaycheck_analyzers._read.tables.table import Table

MOST_EVENTS = 100_000
_LARGEST_OUTCOME = 1e50
_COLUMNS = {
    "event": ("id", "event_id"),
    "question": ("prompt",),
    "time": (*TIME_NAMES, "decision_time", "decision_date", "as_of"),
    "entity": ("asset", "ticker"),
    "outcome": (),
    "choices": (),
    "group": (),
}
_HAPPENED = {"yes": 1.0, "true": 1.0, "1": 1.0, "no": 0.0, "false": 0.0, "0": 0.0}


class Event(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """One decision: the unit of observation."""

    name: str
    question: str = ""
    time: When | None = None
    settles: float | None = None  # the Unix time at which its horizon ends
    entity: str | None = None
    outcome: Position | None = None
    choices: tuple[str, ...] = ()
    group: str | None = None  # events that share one are not independent
    copy_of: str | None = None  # an earlier event that tells the agents the very same


def load_events(path: Path | Table, config: DebateConfig, clock: Clock, notices: list[Notice]) -> list[Event]:
    """Read the events, in order of time. Unknown columns are not read, so none can leak to an agent."""
    table, columns = open_table(path, _COLUMNS)
    notices += table.notices
    if len(table) > MOST_EVENTS:
        raise InputError(f"{table.name}: it has more events than the limit of {MOST_EVENTS:,}. Split it.")
    if columns["event"] is None:
        raise missing_column(table, "event")
    if columns["question"] is None and not config.task:
        raise missing_column(table, "question, and the study has no `task`")
    names, questions = table.texts(columns["event"]), table.texts(columns["question"])
    times = clock.column(table, columns["time"])
    entities, groups = table.labels(columns["entity"]), table.labels(columns["group"])
    shared = config.choices or tuple(config.portfolio.positions if config.portfolio else ())
    listed = table.lists(columns["choices"] if config.answers == "label" else None)
    choices = [tuple(str(one).strip() for one in own) if own else shared for own in listed]
    outcomes = _outcomes(table, columns["outcome"], config, choices)
    is_dated, horizon = any(times), timedelta(days=config.horizon_days or 0)
    events: dict[str, tuple[int, Event]] = {}
    for index, name in enumerate(names):
        if name is None:
            raise table.error(index, columns["event"], "it is empty. Give each event a name")
        if not questions[index] and (any(questions) or not config.task):
            raise table.error(
                index, columns["question"], "it is empty. Write the question, or remove the row"
            )
        when = times[index]
        if is_dated and when is None:
            raise table.error(index, columns["time"], "it is empty, and other events have a time. Add it")
        event = Event(
            name=name,
            question=questions[index] or "",
            time=when,
            settles=clock.when(when.given + horizon).latest if when else None,
            entity=entities[index],
            outcome=outcomes[index],
            choices=choices[index],
            group=groups[index],
        )
        first, earlier = events.setdefault(label_key(name), (index, event))
        if earlier != event:
            problem = f"{name} is also the event of {table.place(first)}. Give each event a name of its own"
            raise table.error(index, columns["event"], problem)
    if len(events) < len(names):
        message = f"{table.name} repeats {len(names) - len(events):,} of its rows. Each counts once."
        notices.append(Notice("events", message))
    ordered = [event for _, event in events.values()]
    return sorted(ordered, key=lambda one: (one.time.earliest, one.name) if one.time else (0, ""))


def _outcomes(
    table: Table, column: str | None, config: DebateConfig, choices: list[tuple[str, ...]]
) -> list[Position | None]:
    if config.answers == "weights":
        return [None] * len(table)  # the prices are their outcome
    if config.answers == "number":
        numbers = table.numbers(column)
        for index, number in enumerate(numbers):
            if number is not None and abs(number) > _LARGEST_OUTCOME:
                raise table.error(index, column, "it is too large to be an outcome. Correct it")
        return list(numbers)
    mark = table.decimal_mark(column)
    outcomes: list[Position | None] = []
    for index, text in enumerate(table.texts(column)):
        offered = [label_key(one) for one in choices[index]]
        if text is None or (is_missing(text) and label_key(text) not in offered):
            outcomes.append(None)
            continue
        try:
            outcomes.append(_outcome(text, config, choices[index], mark))
        except ValueError as error:
            raise table.error(index, column, f"{text[:60]!r} {error}") from None
    return outcomes


def _outcome(text: str, config: DebateConfig, choices: tuple[str, ...], mark: str | None) -> Position:
    label = as_label(text, choices, mark)
    if config.answers == "probability":
        happened = _HAPPENED.get(f"{label:g}" if isinstance(label, float) else str(label))
        if happened is None:
            raise ValueError("does not say whether it happened. Write 1 or 0, or leave the cell empty")
        return happened
    if label is None:
        wanted = f"one of the choices ({', '.join(choices)})" if choices else "a short label or a number"
        raise ValueError(f"is not {wanted}. Correct it, or leave the cell empty")
    return label
