"""A journal from the traces of a multi-agent system."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from swaycheck_analyzers._audit.journal import Journal, Position, Source, Statement
from swaycheck_analyzers._audit.reading.answers import as_position, by_key, is_prose, position_in
from swaycheck_analyzers._audit.reading.citations import UNNAMED, SourceReader, as_claims
from swaycheck_analyzers._audit.reading.contact import Contacts, without_hearsay
from swaycheck_analyzers._audit.reading.rows import as_round
from swaycheck_analyzers._audit.reading.speakers import HOW_TO_MARK, name_speakers, number_rounds
from swaycheck_analyzers._audit.reading.turns import TracedTurn, turns_of
from swaycheck_analyzers._audit.times import as_time_or_day
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._read.answers.parse import parse_answer
from swaycheck_analyzers._read.files import sources as files
from swaycheck_analyzers._read.runs.selection import Selection
from swaycheck_analyzers._read.steps import Execution
from swaycheck_analyzers._read.tables.cells import as_structure, as_text
from swaycheck_analyzers._read.traces.read import map_traces

_LONGEST_BARE_RULING = 200  # characters; a longer text that no model of its own wrote is a transcript


def read_traces(
    sources: list[files.InputSource], fields: Mapping[str, str], journal: Journal, selection: Selection
) -> None:
    """Add a statement for each turn. An event is what the label `event` says, or else one trace."""
    batches = map_traces(
        lambda traces: [one for spans in traces for one in selection.executions_in(spans) if one.steps],
        sources,
        journal.notices,
        parallel=False,
    )
    runs = sorted((one for batch in batches for one in batch), key=lambda one: one.steps[0].start_ns)
    if selection and not runs:
        raise selection.nothing_selected()
    if selection:
        journal.assumptions.append(f"Only the runs that {selection} selects are audited.")
    events = _turns_by_event(runs, fields)
    if not any(sum(not turn.leads for turn in turns) > 1 for turns in events.values()):
        raise InputError(
            f"{sources[0].name}: no trace has two turns, so there is no debate. Decorate each debater with "
            f"@swaycheck.agent, and the function that runs them too. {HOW_TO_MARK}"
        )
    if gaps := sum(bool(one.gaps) for one in runs):
        message = f"{gaps:,} of the traces are incomplete, so turns, sources or tokens may be missing."
        journal.notices.append(Notice("incomplete_traces", message))
    every_turn = [turn for turns in events.values() for turn in turns]
    if any(not turn.instructions and not turn.leads for turn in every_turn):
        message = "Some turns have no prompt on record, so whether they had read a peer is unknown."
        journal.notices.append(Notice("contact_unobserved", message))
    journal.simulated |= any(as_text(turn.label("simulated")) == "true" for turn in every_turn)
    reader = _StatementReader(fields)
    for name, turns in events.items():
        journal.statements.extend(reader.statements(name, turns))
    journal.assumptions.extend(dict.fromkeys(reader.assumptions))
    journal.notices.extend(reader.documents.notices("The traces"))


def _turns_by_event(runs: Sequence[Execution], fields: Mapping[str, str]) -> dict[str, list[TracedTurn]]:
    """Return each event's turns in order of time, with whoever leads it last."""
    events: dict[str, list[TracedTurn]] = defaultdict(list)
    for run in runs:
        turns = turns_of(run, fields)
        names = [as_text(turn.label("event")) for turn in turns]
        labelled = set(filter(None, names))
        unlabelled = min(labelled) if len(labelled) == 1 else str(run.trace_id)
        for turn, name in zip(turns, names, strict=True):
            leads_several_events = turn.leads and not name and len(labelled) > 1
            if not leads_several_events:
                events[name or unlabelled].append(turn)
    for turns in events.values():
        turns.sort(key=lambda one: (one.leads, one.spans[0].start_ns))
    return events


class _StatementReader:
    def __init__(self, fields: Mapping[str, str]) -> None:
        self._fields = fields
        self.documents = SourceReader()
        self.assumptions: list[str] = []

    def statements(self, event: str, turns: list[TracedTurn]) -> Iterator[Statement]:
        answers = [self._answer(turn) for turn in turns]
        contacts = Contacts(turns)
        read = [contacts.read_by(index, answers) for index in range(len(turns))]
        names = name_speakers(turns, read, self.assumptions)
        debating = [index for index, turn in enumerate(turns) if not turn.leads]
        voters = {names[at] for at in debating if answers[at] is not None} or {names[at] for at in debating}
        rounds = number_rounds(event, turns, names, read, voters, self.assumptions)
        before_contact = [turn for turn, heard in zip(turns, read, strict=True) if not heard]
        clean = {line for turn in before_contact for text in turn.instructions for line in text.splitlines()}
        for index, turn in enumerate(turns):
            peers = [names[at] for at in read[index] if names[at] != names[index] and names[at] in voters]
            statement = replace(
                self._statement(event, turn, names[index], rounds[index], answers[index]),
                shown=without_hearsay(turn, [turns[at] for at in read[index]], clean),
                read=tuple(dict.fromkeys(peers)) if turn.instructions or turn.leads else None,
                role="voter" if names[index] in voters else "helper",
            )
            if not turn.leads:
                yield statement
            elif ruling := _ruling(statement, turn, answers[:index]):
                yield ruling

    def _answer(self, turn: TracedTurn) -> Position | None:
        result = turn.result
        if turn.agent and turn.agent.failed:
            return None
        try:
            if "answer" in self._fields:
                inner = result.get(self._fields["answer"]) if isinstance(result, dict) else None
                return as_position(turn.label("answer") if inner is None else inner)
            if is_prose(result):
                return position_in(result)
            return as_position(result)
        except ValueError:
            parsed = parse_answer(result)
            return parsed.recommendation or parsed.score

    def _statement(
        self, event: str, turn: TracedTurn, name: str, round_: int, answer: Position | None
    ) -> Statement:
        keyed = by_key(turn.result) if isinstance(turn.result, dict) else {}
        prose = [
            value
            for key, value in keyed.items()
            if isinstance(value, str) and " " in value and key != "answer"
        ]
        span, usage = turn.spans[0], [call.usage for call in turn.calls]
        planned = turn.label_as("planned_rounds", as_round, event)
        return Statement(
            event=event,
            agent=name,
            round=round_,
            answer=answer,
            confidence=parse_answer(turn.result).confidence,
            outcome=turn.label_as("outcome", as_position, event),
            time=turn.label_as("time", as_time_or_day, event),
            entity=as_text(turn.label("entity")),
            sources=tuple(self._sources(turn)) or None,
            claims=as_claims(keyed["claims"]) if keyed.get("claims") else (),
            text=turn.result if isinstance(turn.result, str) else "\n".join(prose) or None,
            planned_rounds=planned,
            usage=None if None in usage or not (usage or turn.leads) else tuple(filter(None, usage)),
            latency_ms=sum(one.end_ns - one.start_ns for one in (turn.calls if turn.leads else [span])) / 1e6,
            written=[turn.result, turn.label("answer")],
        )

    def _sources(self, turn: TracedTurn) -> Iterator[Source]:
        """Yield the sources that a speaker was handed or its tools returned, never those it says it read."""
        handed = as_structure(turn.agent.arguments) if turn.agent and not turn.leads else None
        for value in handed.values() if isinstance(handed, dict) else [handed]:
            yield from filter(_is_document, self._listed(value))
        for action in turn.actions:
            # A `Document` names no company, so that is read from the result itself.
            described = {one.id: one for one in self._listed(as_structure(action.result))}
            if action.role is None and action.ground != "field" and not action.failed:
                yield from filter(_is_document, described.values())
            for document in (*(action.documents or ()), *(action.opened or ())):
                own = described.get(document.id) or next(
                    (one for one in described.values() if one.text == document.text), None
                )
                yield from self.documents.of_document(document, described=own)

    def _listed(self, value: Any) -> tuple[Source, ...]:
        if isinstance(value, dict):
            value = next(
                (one for one in value.values() if isinstance(one, list) and one and isinstance(one[0], dict)),
                [value],
            )
        items = (
            [one for one in value if isinstance(one, dict) and "role" not in one]
            if isinstance(value, list)
            else []
        )
        return tuple(filter(None, map(self.documents.one, items)))


def _is_document(source: Source) -> bool:
    """Return whether a source has a text and a name of its own, unlike a quote or a peer's reply."""
    return bool(source.text) and not source.id.startswith(UNNAMED)


def _ruling(statement: Statement, lead: TracedTurn, answers: Sequence[Position | None]) -> Statement | None:
    """Return the leader's statement: a judge's if its answer is of the debaters' kind, else a helper's."""
    given = [answer for answer in answers if answer is not None]
    answer = statement.answer
    fits = answer in given or any(
        type(one) is type(answer) and (lead.calls or not isinstance(one, str)) for one in given
    )
    if fits and (lead.calls or not isinstance(lead.result, str) or len(lead.result) < _LONGEST_BARE_RULING):
        return replace(statement, role="judge", text=statement.text if lead.calls else None)
    return replace(statement, role="helper", answer=None, text=None) if lead.steps else None
