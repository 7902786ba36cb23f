"""A journal from the traces of a multi-agent system."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from swaycheck_analyzers._debate.journal import Journal, Position, Source, Statement, is_judge_name
from swaycheck_analyzers._debate.moments import as_moment
from swaycheck_analyzers._debate.reading.answers import as_position, by_key, position_in
from swaycheck_analyzers._debate.reading.citations import UNNAMED, SourceReader, as_claims
from swaycheck_analyzers._debate.reading.contact import Contacts, without_hearsay
from swaycheck_analyzers._debate.reading.rows import as_round
from swaycheck_analyzers._debate.reading.turns import Turn, turns_of
from swaycheck_analyzers._problems import InputError, Notice
from swaycheck_analyzers._readers.assemble import executions
from swaycheck_analyzers._readers.files import sources as files
from swaycheck_analyzers._readers.tables.cells import as_structure, as_text
from swaycheck_analyzers._readers.traces.read import map_traces
from swaycheck_analyzers._runs.actions.interpret import actions_of
from swaycheck_analyzers._runs.actions.roles import Overrides
from swaycheck_analyzers._runs.answers.parse import parse_answer

_HOW_TO_MARK = "Put each turn inside `with swaycheck.labels(event=..., round=..., agent=...)`."


def read_traces(sources: list[files.Source], fields: Mapping[str, str], journal: Journal) -> None:
    """Add a statement for each turn. An event is what the label `event` says, or else one trace."""
    batches = map_traces(
        lambda traces: [one for spans in traces for one in executions(spans) if one.steps],
        sources,
        journal.notices,
        parallel=False,
    )
    events: dict[str, list[Turn]] = defaultdict(list)
    gaps = 0
    for execution in sorted(
        (one for batch in batches for one in batch), key=lambda one: one.steps[0].start_ns
    ):
        gaps += bool(execution.gaps)
        turns = turns_of(execution, fields)
        names = [as_text(turn.label("event")) for turn in turns]
        labelled = set(filter(None, names))
        for turn, name in zip(turns, names, strict=True):
            if name or not (turn.leads and len(labelled) > 1):
                events[name or (min(labelled) if len(labelled) == 1 else str(execution.trace_id))].append(
                    turn
                )
    if not any(sum(not turn.leads for turn in turns) > 1 for turns in events.values()):
        raise InputError(
            f"{sources[0].name}: no trace has two turns, so there is no debate. Decorate each debater with "
            f"@swaycheck.agent, and the function that runs them too. {_HOW_TO_MARK}"
        )
    if gaps:
        message = f"{gaps:,} of the traces are incomplete, so turns, sources or tokens may be missing."
        journal.notices.append(Notice("incomplete_traces", message))
    reader = _Reader(fields)
    for name, turns in events.items():
        journal.statements.extend(
            reader.statements(name, sorted(turns, key=lambda one: (one.leads, one.spans[0].start_ns)))
        )
    journal.assumptions.extend(reader.assumptions)
    journal.notices.extend([*reader.notices, *reader.documents.notices("The traces")])


class _Reader:
    def __init__(self, fields: Mapping[str, str]) -> None:
        self._fields = fields
        self.documents = SourceReader()
        self.assumptions: dict[str, None] = {}
        self.notices: dict[Notice, None] = {}

    def statements(self, event: str, turns: list[Turn]) -> Iterator[Statement]:
        answers = [self._answer(turn) for turn in turns]
        contacts = Contacts(turns)
        read = [contacts.read_by(index, answers) for index in range(len(turns))]
        names = self._names(turns, read)
        voters = {
            name
            for name, turn, answer in zip(names, turns, answers, strict=True)
            if answer is not None and not turn.leads
        }
        voters = voters or {name for name, turn in zip(names, turns, strict=True) if not turn.leads}
        rounds = self._rounds(event, turns, names, read, voters)
        clean = {
            line
            for turn, heard in zip(turns, read, strict=True)
            if not heard
            for text in turn.instructions
            for line in text.splitlines()
        }
        for index, turn in enumerate(turns):
            statement = self._statement(event, turn, names[index], rounds[index], answers[index])
            peers = [names[at] for at in read[index] if names[at] != names[index] and names[at] in voters]
            statement = replace(
                statement,
                shown=without_hearsay(turn, [turns[at] for at in read[index]], clean),
                read=tuple(dict.fromkeys(peers)),
                role="voter" if names[index] in voters else "helper",
            )
            if not turn.instructions and not turn.leads:
                message = "Some turns have no prompt on record, so whether they had read a peer is unknown."
                self.notices[Notice("contact_unobserved", message)] = None
                statement = replace(statement, read=None)
            if not turn.leads:
                yield statement
            elif ruling := _ruling(statement, turn, answers[:index]):
                yield ruling

    def _names(self, turns: list[Turn], read: list[list[int]]) -> list[str]:
        """One function may play every part. Its turns are then told apart by system prompt, or by order."""
        names = [as_text(turn.label("agent")) or turn.name for turn in turns]
        for name in {turn.name for turn in turns if turn.label("agent") is None and not turn.leads}:
            own = [at for at, turn in enumerate(turns) if names[at] == name and not turn.leads]
            marked = Counter(
                str(turns[at].label("round")) for at in own if turns[at].label("round") is not None
            )
            alone = len(own) == sum(not turn.leads for turn in turns)
            personas = [_persona(turns[at]) for at in own]
            seats = (
                max(marked.values())
                if marked
                else next((n for n, at in enumerate(own) if read[at]), len(own))
            )
            if not marked and not alone:
                continue
            if alone and not marked and len(set(personas)) > 1 and len(own) % len(set(personas)) == 0:
                seats = len(set(personas))
            if seats < 2:
                continue
            order = list(dict.fromkeys(personas))
            by_persona = len(order) == seats
            for count, at in enumerate(own):
                names[at] = f"{name} {1 + (order.index(personas[count]) if by_persona else count % seats)}"
            basis = "system prompt" if by_persona else "the order of their turns"
            self.assumptions[f"{name} plays several agents, told apart by {basis}. {_HOW_TO_MARK}"] = None
        return names

    def _rounds(
        self, event: str, turns: list[Turn], names: list[str], read: list[list[int]], voters: set[str]
    ) -> list[int]:
        rounds: list[int] = []
        spoken: Counter[str] = Counter()
        marked = any(turn.label("round") is not None for turn in turns)
        last = sum(not turn.leads for turn in turns) - 1
        for index, (turn, name) in enumerate(zip(turns, names, strict=True)):
            latest = max(rounds, default=0)
            # Whoever speaks only at the end, having read first answers or a whole debate, judges.
            closes = (
                index == last and not spoken[name] and len(spoken.keys() & voters) > 1 and bool(read[index])
            )
            closes = closes and (marked or latest > 0 or not any(read[:index]) or is_judge_name(name))
            if (label := turn.label("round")) is not None and not turn.leads:
                rounds.append(_converted(event, "round", label, as_round))
            elif closes:
                rounds.append(latest + 1)
            elif turn.leads or name not in voters:
                rounds.append(latest)
            else:
                rounds.append(spoken[name])
                self.assumptions[
                    f"An agent's first turn is round 0, its second round 1, and so on. {_HOW_TO_MARK}"
                ] = None
            spoken[name] += 1
        return rounds

    def _answer(self, turn: Turn) -> Position | None:
        result = turn.result
        if turn.agent and turn.agent.failed:
            return None
        try:
            if "answer" in self._fields:
                inner = result.get(self._fields["answer"]) if isinstance(result, dict) else None
                return as_position(turn.label("answer") if inner is None else inner)
            if isinstance(result, str) and len(result.split()) > 3:
                return position_in(result)
            return as_position(result)
        except ValueError:
            parsed = parse_answer(result)
            return parsed.recommendation or parsed.score

    def _statement(
        self, event: str, turn: Turn, name: str, round_: int, answer: Position | None
    ) -> Statement:
        keyed = by_key(turn.result) if isinstance(turn.result, dict) else {}
        prose = [
            value
            for key, value in keyed.items()
            if isinstance(value, str) and " " in value and key != "answer"
        ]
        span, usage = turn.spans[0], [call.usage for call in turn.calls]
        planned = _converted(event, "planned_rounds", turn.label("planned_rounds"), as_round)
        return Statement(
            event=event,
            agent=name,
            round=round_,
            answer=answer,
            confidence=parse_answer(turn.result).confidence,
            outcome=_converted(event, "outcome", turn.label("outcome"), as_position),
            time=_converted(event, "time", turn.label("time"), as_moment),
            entity=as_text(turn.label("entity")),
            sources=tuple(self._sources(turn)) or None,
            claims=as_claims(keyed["claims"]) if keyed.get("claims") else (),
            text=turn.result if isinstance(turn.result, str) else "\n".join(prose) or None,
            planned_rounds=planned,
            usage=None if None in usage or not (usage or turn.leads) else tuple(filter(None, usage)),
            latency_ms=sum(one.end_ns - one.start_ns for one in (turn.calls if turn.leads else [span])) / 1e6,
        )

    def _sources(self, turn: Turn) -> Iterator[Source]:
        """What its tools gave it and what it was handed, and never its own account of what it read."""
        handed = as_structure(turn.agent.arguments) if turn.agent and not turn.leads else None
        for value in handed.values() if isinstance(handed, dict) else [handed]:
            yield from filter(_is_document, self._listed(value))
        steps = (
            [turn.agent, *(one for one in turn.steps if one is not turn.agent)] if turn.agent else turn.steps
        )
        for action in actions_of(steps, Overrides(self._fields)):
            # The framing side has no use for a document's company, so it is read from the result itself.
            described = {one.id: one for one in self._listed(as_structure(action.result))}
            if action.role is None and action.ground != "field" and not action.failed:
                yield from filter(_is_document, described.values())
            for document in (*(action.documents or ()), *(action.opened or ())):
                own = described.get(document.id) or next(
                    (one for one in described.values() if one.text == document.text), None
                )
                yield from self.documents.read(
                    {
                        "id": own.id if own and not own.id.startswith(UNNAMED) else document.id,
                        "text": document.text,
                        "url": document.url,
                        "published": own.published if own and own.published else document.published,
                        "entity": own.entity if own else None,
                    }
                )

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
    """It has a text and a name of its own, unlike a quote or a peer's reply."""
    return bool(source.text) and not source.id.startswith(UNNAMED)


def _ruling(statement: Statement, lead: Turn, answers: Sequence[Position | None]) -> Statement | None:
    """What the debate as a whole returned is its decision, if it is an answer of the debaters' kind."""
    given = [answer for answer in answers if answer is not None]
    answer = statement.answer
    fits = answer in given or any(
        type(one) is type(answer) and (lead.calls or not isinstance(one, str)) for one in given
    )
    if fits and (lead.calls or not isinstance(lead.result, str) or len(lead.result) < 200):
        return replace(statement, role="judge", text=statement.text if lead.calls else None)
    return replace(statement, role="helper", answer=None, text=None) if lead.steps else None


def _persona(turn: Turn) -> str:
    first = turn.calls[0].input_messages if turn.calls else ()
    return "\n".join(message.text for message in first if message.role in {"system", "developer"})


def _converted(event: str, label: str, value: object, convert: Any) -> Any:
    try:
        return None if value is None else convert(value)
    except ValueError as error:
        raise InputError(f"Event {event}, label {label}: {str(value)[:60]!r} {error}.") from None
