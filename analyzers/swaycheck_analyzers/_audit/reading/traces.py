"""A journal from the traces of a multi-agent system."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from swaycheck_analyzers._audit.journal import Journal, Position, Source, Statement
from swaycheck_analyzers._audit.reading.answers import (
    DeclaredAnswer,
    as_position,
    by_key,
    is_prose,
    positions_of,
)
from swaycheck_analyzers._audit.reading.citations import UNNAMED, SourceReader, as_claims
from swaycheck_analyzers._audit.reading.contact import Contacts, without_hearsay
from swaycheck_analyzers._audit.reading.rows import as_round
from swaycheck_analyzers._audit.reading.speakers import HOW_TO_MARK, mark_judges, name_speakers, number_rounds
from swaycheck_analyzers._audit.reading.tradingagents import is_its_graph, read_graph
from swaycheck_analyzers._audit.reading.turns import TracedTurn, turns_of
from swaycheck_analyzers._audit.times import as_time_or_day
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.identity import Commit
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._read.answers.parse import parse_answer
from swaycheck_analyzers._read.files import sources as files
from swaycheck_analyzers._read.runs.labels import revision_of
from swaycheck_analyzers._read.runs.losses import loss_notices
from swaycheck_analyzers._read.runs.selection import Selection
from swaycheck_analyzers._read.steps import Execution
from swaycheck_analyzers._read.tables.cells import as_structure, as_text
from swaycheck_analyzers._read.traces.read import map_traces

_LONGEST_BARE_RULING = 200  # characters; a longer text that no model of its own wrote is a transcript


def read_traces(
    sources: list[files.InputSource],
    fields: Mapping[str, str],
    journal: Journal,
    selection: Selection,
    declared: DeclaredAnswer | None,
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
    journal.notices.extend(loss_notices(sources, (), fields, selection))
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
    if gaps or any(not turn.instructions and not turn.leads for turn in every_turn):
        message = "Some turns or their prompts are not on record, so who had read a peer is unknown."
        journal.notices.append(Notice("contact_unobserved", message))
    journal.simulated |= any(as_text(turn.label("simulated")) == "true" for turn in every_turn)
    journal.starts_ns += [one.steps[0].start_ns for one in runs]
    journal.commits += [Commit(revision_of(one)) for one in runs]
    reader = _StatementReader(fields, declared)
    for name, turns in events.items():
        if is_its_graph(turns):
            read_graph(name, turns, journal, declared)
        else:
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
    return {name: own for event, turns in events.items() for name, own in _by_question(event, turns).items()}


def _by_question(event: str, turns: list[TracedTurn]) -> dict[str, list[TracedTurn]]:
    """Make an event of each question, where personas that never hear each other are asked several."""
    asked: dict[tuple[str, ...], list[TracedTurn]] = defaultdict(list)
    for turn in turns:
        if turn.is_persona and turn.label("round") is None:
            asked[tuple(one.text for one in turn.record.models[0].passages if one.role == "user")].append(
                turn
            )
    if len(asked) < 2 or any(len(own) < 2 for own in asked.values()):
        return {event: turns}
    contacts, answers = Contacts(turns), positions_of([turn.result for turn in turns], None)
    if any(contacts.read_by(at, answers) for at, turn in enumerate(turns) if turn.is_persona):
        return {event: turns}
    return {f"{event}, question {count}": own for count, own in enumerate(asked.values(), 1)}


class _StatementReader:
    def __init__(self, fields: Mapping[str, str], declared: DeclaredAnswer | None) -> None:
        self._fields, self._declared = fields, declared
        self.documents = SourceReader()
        self.assumptions: list[str] = []

    def statements(self, event: str, turns: list[TracedTurn]) -> list[Statement]:
        answers = positions_of([self._reply(turn) for turn in turns], self._declared)
        contacts = Contacts(turns)
        read = [contacts.read_by(index, answers) for index in range(len(turns))]
        names = name_speakers(turns, read, self.assumptions)
        voters = _voters(turns, names, answers, read)
        rounds = number_rounds(event, turns, names, read, voters, self.assumptions)
        before_contact = [turn for turn, heard in zip(turns, read, strict=True) if not heard]
        clean = {line for turn in before_contact for text in turn.instructions for line in text.splitlines()}
        statements = []
        for index, turn in enumerate(turns):
            peers = [names[at] for at in read[index] if names[at] != names[index] and names[at] in voters]
            # A helper may have passed on what the peers said.
            relayed = rounds[index] > 0 and any(names[at] not in voters for at in read[index])
            statement = replace(
                self._statement(event, turn, names[index], rounds[index], answers[index]),
                shown=without_hearsay(turn, [turns[at] for at in read[index]], clean),
                read=tuple(dict.fromkeys(peers))
                if (turn.instructions or turn.leads) and not relayed
                else None,
                role="voter" if names[index] in voters else "helper",
            )
            statements.append(statement)
        debating = sum(not turn.leads for turn in turns)
        spoken = mark_judges(statements[:debating], self.assumptions)
        rulings = (
            _ruling(one, lead, spoken)
            for one, lead in zip(statements[debating:], turns[debating:], strict=True)
        )
        return [*spoken, *filter(None, rulings)]

    def _reply(self, turn: TracedTurn) -> object:
        if turn.is_cut:
            return None
        if "answer" not in self._fields:
            return turn.result
        inner = turn.result.get(self._fields["answer"]) if isinstance(turn.result, dict) else None
        return turn.label("answer") if inner is None else inner

    def _statement(
        self, event: str, turn: TracedTurn, name: str, round_: int, answer: Position | None
    ) -> Statement:
        keyed = by_key(turn.result) if isinstance(turn.result, dict) else {}
        prose = [
            value
            for key, value in keyed.items()
            if isinstance(value, str) and " " in value and key != "answer"
        ]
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
            usage=turn.usage,
            latency_ms=turn.latency_ms,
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


def _voters(
    turns: Sequence[TracedTurn],
    names: Sequence[str],
    answers: Sequence[Position | None],
    read: Sequence[list[int]],
) -> set[str]:
    """Return the speakers but for helpers, who never answer, and only fetch things or brief the others."""
    debating = [at for at, turn in enumerate(turns) if not turn.leads]
    heard = {names[at] for index in debating for at in read[index] if names[at] != names[index]}

    def helps(at: int) -> bool:
        turn = turns[at]
        if (
            turn.is_cut
            or turn.label("round") is not None
            or not (answers[at] is None or is_prose(answers[at]))
        ):
            return False
        if not turn.calls:
            return bool(turn.actions) or not isinstance(turn.result, str)
        has_read_peer = any(names[peer] != names[at] for peer in read[at])
        return names[at] in heard and not has_read_peer and any(action.ran for action in turn.actions)

    return {names[at] for at in debating if not helps(at)} or {names[at] for at in debating}


def _ruling(statement: Statement, lead: TracedTurn, spoken: Sequence[Statement]) -> Statement | None:
    """Return the leader's statement: a judge's if it gives an answer of its own, of the debaters' kind."""
    given = [one.answer for one in spoken if one.answer is not None]
    answer = statement.answer
    fits = answer in given or any(
        type(one) is type(answer) and (lead.calls or not isinstance(one, str)) for one in given
    )
    is_transcript = isinstance(lead.result, str) and len(lead.result) >= _LONGEST_BARE_RULING
    passes_on = any(one.role == "judge" and one.answer in (answer, None) for one in spoken[-1:])
    if (lead.calls and lead.is_cut) or (fits and (lead.calls or not (is_transcript or passes_on))):
        return replace(statement, role="judge", text=statement.text if lead.calls else None)
    return replace(statement, role="helper", answer=None, text=None) if lead.steps else None
