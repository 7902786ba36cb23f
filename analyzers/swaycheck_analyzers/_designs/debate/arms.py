"""Sends one set of frozen first answers down every arm.

A chain is a series of revision rounds. It is run once, as far as the largest budget allows, and a smaller
budget or the stopping rule takes a beginning of it. No speaker is told of a budget, so that beginning is what
a separate run could have given, and the arms differ by less noise.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from swaycheck_analyzers._audit.journal import Position
from swaycheck_analyzers._audit.positions import Kind, aggregate
from swaycheck_analyzers._designs.debate.asking.replies import read_reply
from swaycheck_analyzers._designs.debate.asking.turns import FIRST, Asking, Turn, TurnReply, TurnRequest
from swaycheck_analyzers._designs.debate.config import JUDGE, DebateConfig
from swaycheck_analyzers._designs.debate.inputs.events import Event
from swaycheck_analyzers._designs.debate.inputs.market import asset_name, was_cut, within_limits
from swaycheck_analyzers._designs.debate.own.config import NO_CONTACT, SystemConfig
from swaycheck_analyzers._designs.debate.study import DebateStudy

EQUAL_WEIGHT = "equal_weight"
STOPPING = "debate_stopping"
TALKING = frozenset({"debate", "debate_retrieval"})
FETCHING = frozenset({"self_review_retrieval", "debate_retrieval"})
JUDGED = frozenset({"judge_initial", "judge_debate"})
CHAIN_OF = {
    "single": FIRST,
    "ensemble": FIRST,
    "self_review": "self_review",
    "debate": "debate",
    "judge_initial": FIRST,
    "judge_debate": "debate",
    STOPPING: "debate",
    "self_review_retrieval": "self_review_retrieval",
    "debate_retrieval": "debate_retrieval",
    NO_CONTACT: NO_CONTACT,
}
KINDS: dict[str, Kind] = {"label": "label", "number": "number", "probability": "number", "weights": "weights"}

Round = list[Turn]  # a turn for each agent


@dataclass(slots=True)
class Transcript:
    """All that was said on one event, in one repeat."""

    event: Event
    repeat: int
    chains: dict[str, list[Round]] = field(default_factory=dict)  # each starts with the same first round
    rulings: dict[int, Turn] = field(default_factory=dict)  # by the round that the judge read
    first_idle_round: int | None = None  # the first round of debate that verified nothing new

    def turns(self) -> Iterator[Turn]:
        """Yield each turn once."""
        yield from self.chains[FIRST][0]
        yield from (turn for rounds in self.chains.values() for held in rounds[1:] for turn in held)
        yield from self.rulings.values()


class Decision(NamedTuple):
    """What one arm made of one transcript, at one budget."""

    answer: Position | None
    rounds: Sequence[Round]  # on which the answer rests
    ruling: Turn | None
    billed: Sequence[Turn]
    seconds: float  # with each round's agents side by side
    over_budget: bool
    late: bool


class _Extent(NamedTuple):
    """How far into a chain a budget goes."""

    used: int  # the last round that counts
    paid: int  # one more, if that round ran over the budget
    tokens: int
    goes_on: bool  # the next round is due, and has not been run


def arms_of(config: DebateConfig) -> list[str]:
    """Return the arms that use agents, in the order of reports."""
    if isinstance(config, SystemConfig):
        return [NO_CONTACT, "debate"]
    absent = {NO_CONTACT} | (set() if JUDGE in config.speakers else JUDGED)
    absent |= (set() if config.stopping else {STOPPING}) | (set() if config.retrieval else FETCHING)
    return [arm for arm in CHAIN_OF if arm not in absent]


def hold_rounds(study: DebateStudy, events: Sequence[Event]) -> Asking[list[Transcript]]:
    """Ask for the first answers, each round of every chain, and the rulings. Return all that was said."""
    config = study.config
    chains = list(dict.fromkeys(CHAIN_OF[arm] for arm in arms_of(config)))
    transcripts = [Transcript(event, repeat) for event in events for repeat in range(config.repeats)]
    openings = [
        [first_request(study, one.event, agent, one.repeat) for agent in config.names] for one in transcripts
    ]
    for transcript, first in zip(transcripts, (yield from _ask_all(study, openings)), strict=True):
        transcript.chains = {chain: [first] for chain in chains}
    while due := [
        (transcript, chain)
        for transcript in transcripts
        for chain in chains
        if _extent(config, transcript, chain, study.budgets[-1]).goes_on
    ]:
        revisions = [_revision_requests(study, transcript, chain) for transcript, chain in due]
        for (transcript, chain), held in zip(due, (yield from _ask_all(study, revisions)), strict=True):
            transcript.chains[chain].append(held)
    if JUDGE in config.speakers:
        cases = [
            (transcript, request)
            for transcript in transcripts
            for request in _judge_requests(study, transcript)
        ]
        rulings = yield from _ask_all(study, [[request] for _, request in cases])
        for (transcript, request), (ruling,) in zip(cases, rulings, strict=True):
            transcript.rulings[request.round - 1] = ruling
    return transcripts


def decide(config: DebateConfig, transcript: Transcript, arm: str, budget: int | None) -> Decision:
    """Return an arm's decision. A round or ruling that runs over the budget is paid for, and not used."""
    chain = CHAIN_OF[arm]
    last = transcript.first_idle_round if arm == STOPPING else None
    extent = _extent(config, transcript, chain, budget, judged=arm in JUDGED, last=last)
    paid = (
        [transcript.chains[chain][0][:1]] if arm == "single" else transcript.chains[chain][: extent.paid + 1]
    )
    rounds = paid[: extent.used + 1]
    given = [turn.answer for turn in standing(config, rounds) if turn.answer is not None]
    answer = aggregate(given, KINDS[config.answers], event=transcript.event.name, seed=config.seed)
    ruling = (
        transcript.rulings.get(extent.used) if arm in JUDGED and _judge_fits(rounds, extent, budget) else None
    )
    steps = [*paid, [ruling]] if ruling else paid
    billed = [turn for step in steps for turn in step]
    over_budget = budget is not None and sum(turn.tokens for turn in billed) > budget
    if over_budget:
        ruling = None
    if ruling and (ruling.answer is not None or config.invalid == "drop"):
        answer = ruling.answer
    seconds = sum(max(turn.reply.seconds for turn in step) for step in steps if step)
    late = config.deadline is not None and seconds > config.deadline
    return Decision(
        None if late and config.late == "drop" else answer, rounds, ruling, billed, seconds, over_budget, late
    )


def standing(config: DebateConfig, rounds: Sequence[Round]) -> list[Turn]:
    """Return the valid answer that each agent holds after these rounds, if it holds one."""
    held: dict[int, Turn] = {}
    for turns in rounds if config.invalid == "previous" else rounds[-1:]:
        held.update((seat, turn) for seat, turn in enumerate(turns) if turn.answer is not None)
    return [held[seat] for seat in sorted(held)]


def _extent(
    config: DebateConfig,
    transcript: Transcript,
    chain: str,
    budget: int | None,
    *,
    judged: bool = False,
    last: int | None = None,
) -> _Extent:
    """Return how far a budget goes. A round starts if it should fit, by what is known before it."""
    rounds = transcript.chains[chain]
    spent = _tokens(rounds[0])
    planned = 0 if chain == FIRST else config.rounds if last is None else last
    for number in range(1, planned + 1):
        if budget is not None:
            before = rounds[number - 1]
            # Later rounds read about as much as the one before; the first adds the answers to its prompts.
            added = _written_tokens(before) * (len(before) if chain in TALKING else 1) if number == 1 else 0
            reserve = _ruling_tokens(rounds[0], before) if judged else 0
            if spent + _tokens(before) + added + reserve > budget:
                return _Extent(number - 1, number - 1, spent, False)
        if number == len(rounds):
            return _Extent(number - 1, number - 1, spent, True)
        spent += _tokens(rounds[number])
        if budget is not None and spent > budget:
            return _Extent(number - 1, number, spent, False)
    return _Extent(planned, planned, spent, False)


def _tokens(turns: Round) -> int:
    return sum(turn.tokens for turn in turns)


def _written_tokens(turns: Round) -> int:
    usage = (entry for turn in turns for entry in turn.reply.usage)
    return sum((entry.output_tokens or 0) - (entry.reasoning_tokens or 0) for entry in usage)


def _ruling_tokens(first: Round, read: Round) -> int:
    return _tokens(first) // len(first) + _written_tokens(read)


def _judge_fits(rounds: Sequence[Round], extent: _Extent, budget: int | None) -> bool:
    return budget is None or extent.tokens + _ruling_tokens(rounds[0], rounds[extent.used]) <= budget


def first_request(study: DebateStudy, event: Event, agent: str, repeat: int = 0) -> TurnRequest:
    """Return what an agent is asked before any contact."""
    documents = study.store.handed(event, agent)
    return TurnRequest(event=event, repeat=repeat, chain=FIRST, round=0, agent=agent, documents=documents)


def _revision_requests(study: DebateStudy, transcript: Transcript, chain: str) -> list[TurnRequest]:
    rounds, event = transcript.chains[chain], transcript.event
    held = (
        _in_reading_order(study.config, transcript, rounds)
        if chain in TALKING
        else standing(study.config, rounds)
    )
    requests = []
    for earlier in rounds[-1]:
        agent, documents = earlier.request.agent, earlier.request.documents
        own = next((turn for turn in held if turn.request.agent == agent), None)
        if chain in FETCHING:
            query = " ".join((event.question or study.config.task or "", event.entity or "", earlier.reason))
            documents += study.store.fetch(event, query, documents)
        requests.append(
            TurnRequest(
                event=event,
                repeat=transcript.repeat,
                chain=chain,
                round=len(rounds),
                agent=agent,
                documents=documents,
                own=own,
                peers=tuple(turn for turn in held if turn is not own) if chain in TALKING else (),
            )
        )
    return requests


def _judge_requests(study: DebateStudy, transcript: Transcript) -> Iterator[TurnRequest]:
    """Yield one request for each round that some budget puts before the judge."""
    wanted = set()
    for budget in study.budgets:
        for chain in (FIRST, "debate"):
            extent = _extent(study.config, transcript, chain, budget, judged=True)
            if _judge_fits(transcript.chains[chain], extent, budget):
                wanted.add(extent.used)
    for number in sorted(wanted):
        if held := _in_reading_order(study.config, transcript, transcript.chains["debate"][: number + 1]):
            yield TurnRequest(
                event=transcript.event,
                repeat=transcript.repeat,
                chain=JUDGE,
                round=number + 1,
                agent=JUDGE,
                documents=study.store.handed(transcript.event, JUDGE),
                peers=tuple(held),
            )


def _in_reading_order(config: DebateConfig, transcript: Transcript, rounds: Sequence[Round]) -> list[Turn]:
    """Return the standing answers in the transcript's one order, since models favour the first or last."""
    order = config.names
    random.Random(f"{config.seed}|{transcript.event.name}|{transcript.repeat}").shuffle(order)
    return sorted(standing(config, rounds), key=lambda turn: order.index(turn.request.agent))


def _ask_all(study: DebateStudy, groups: Sequence[Sequence[TurnRequest]]) -> Asking[list[Round]]:
    replies = iter((yield [request for group in groups for request in group]))
    return [[turn_of(study, request, next(replies)) for request in group] for group in groups]


def turn_of(study: DebateStudy, request: TurnRequest, reply: TurnReply) -> Turn:
    """Return a reply as it is read, with any weights brought within the limits."""
    rules = study.config.portfolio
    said = read_reply(reply.result, study.config.answers, request.event.choices)
    answer, over_limit = said.answer, False
    if isinstance(answer, dict) and rules and study.market:
        assets = study.market.assets
        asked = {name if name in assets else asset_name(name): weight for name, weight in answer.items()}
        asked = {asset: weight for asset, weight in asked.items() if asset in assets or asset != "CASH"}
        answer = within_limits(asked, rules)
        over_limit = was_cut(asked, answer)
        if not asked.keys() <= set(assets) or (over_limit and rules.over_limit == "invalid"):
            answer = None
    return Turn(
        request=request,
        reply=reply,
        answer=answer,
        reason=said.reason,
        claims=said.claims,
        over_limit=over_limit,
        tokens=sum((entry.input_tokens or 0) + (entry.output_tokens or 0) for entry in reply.usage),
    )
