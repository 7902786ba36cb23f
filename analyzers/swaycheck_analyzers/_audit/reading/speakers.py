"""Who spoke in each turn, in which round, and who judged, where no label says.

`read` holds, for each turn, the positions of the earlier turns whose words it had read.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from swaycheck_analyzers._audit.journal import Statement
from swaycheck_analyzers._audit.reading.rows import as_round
from swaycheck_analyzers._audit.reading.turns import TracedTurn
from swaycheck_analyzers._read.tables.cells import as_text

HOW_TO_MARK = "Put each turn inside `with swaycheck.labels(event=..., round=..., agent=...)`."
_JUDGE = re.compile(
    r"(?<![a-z])(?:judge|moderator|arbiter|referee|facilitator|chair(?:man|woman|person)?)(?![a-z])"
    r"|судья|председатель|модератор|主持人|裁判"
)


def name_speakers(
    turns: Sequence[TracedTurn], read: Sequence[list[int]], assumptions: list[str]
) -> list[str]:
    """Return each turn's speaker. Where one function plays several, system prompts or order tell which."""
    names = [as_text(turn.label("agent")) or turn.name for turn in turns]
    debating = [at for at, turn in enumerate(turns) if not turn.leads]
    for name in dict.fromkeys(turns[at].name for at in debating if turns[at].label("agent") is None):
        own = [at for at in debating if names[at] == name]
        parts = _parts_played([turns[at] for at in own], [read[at] for at in own], alone=own == debating)
        if parts < 2:
            continue
        prompts = [_system_prompt(turns[at]) for at in own]
        distinct = list(dict.fromkeys(prompts))
        by_prompt = len(distinct) == parts
        for count, at in enumerate(own):
            names[at] = f"{name} {1 + (distinct.index(prompts[count]) if by_prompt else count % parts)}"
        basis = "system prompt" if by_prompt else "the order of their turns"
        assumptions.append(f"{name} plays several agents, told apart by {basis}. {HOW_TO_MARK}")
    return names


def number_rounds(
    event: str,
    turns: Sequence[TracedTurn],
    names: Sequence[str],
    read: Sequence[list[int]],
    voters: set[str],
    assumptions: list[str],
) -> list[int]:
    """Return each turn's round. A voter's first is 0, and a judge who speaks only at the end has its own."""
    rounds: list[int] = []
    spoken: Counter[str] = Counter()
    marked = any(turn.label("round") is not None for turn in turns)
    last = sum(not turn.leads for turn in turns) - 1
    for index, (turn, name) in enumerate(zip(turns, names, strict=True)):
        latest = max(rounds, default=0)
        speaks_last = index == last and not spoken[name] and len(spoken.keys() & voters) > 1
        # In a first round in which each reads those before it, the last is one more voter.
        ends_a_chain = not marked and latest == 0 and any(read[:index]) and not is_judge_name(name)
        if not turn.leads and (label := turn.label_as("round", as_round, event)) is not None:
            rounds.append(label)
        elif speaks_last and read[index] and not ends_a_chain:
            rounds.append(latest + 1)
        elif turn.leads or name not in voters:
            rounds.append(latest)
        else:
            rounds.append(spoken[name])
            assumptions.append(
                f"An agent's first turn is round 0, its second round 1, and so on. {HOW_TO_MARK}"
            )
        spoken[name] += 1
    return rounds


def _parts_played(turns: Sequence[TracedTurn], read: Sequence[list[int]], *, alone: bool) -> int:
    """Return how many agents one function's turns belong to. `alone`: no other function takes a turn."""
    per_round = Counter(str(turn.label("round")) for turn in turns if turn.label("round") is not None)
    if per_round:
        return max(per_round.values())
    if not alone:
        return 1
    prompts = len(set(map(_system_prompt, turns)))
    if prompts > 1 and len(turns) % prompts == 0:
        return prompts
    return next((count for count, peers in enumerate(read) if peers), len(turns))


def _system_prompt(turn: TracedTurn) -> str:
    first = turn.record.models[0].passages if turn.calls else ()
    return "\n".join(passage.text for passage in first if passage.origin == "system")


def is_judge_name(agent: str) -> bool:
    """Return whether a name is that of one who presides."""
    return _JUDGE.search(agent.lower()) is not None


def mark_judges(statements: Sequence[Statement], assumptions: list[str]) -> list[Statement]:
    """Return the statements with those of each event's judges marked, unless it has one already."""
    events: dict[str, list[Statement]] = defaultdict(list)
    for statement in statements:
        events[statement.event].append(statement)
    judges = {event: _judges(own) for event, own in events.items()}
    last = {event: max(reversed(own), key=lambda one: one.round) for event, own in events.items()}
    assumptions += [
        f"{name} is taken as a judge, who decides and casts no vote."
        for name in sorted(set().union(*judges.values()))[:3]
    ]
    # A chair who only hands out the floor has not failed to answer.
    return [
        replace(one, role="helper" if one.answer is None and one is not last[one.event] else "judge")
        if one.agent in judges[one.event] and one.role == "voter"
        else one
        for one in statements
    ]


def _judges(statements: Sequence[Statement]) -> set[str]:
    """Return whoever is named a judge, but for a panel of judges, and whoever has the last round alone."""
    voters = [one for one in statements if one.role == "voter"]
    if not voters or any(one.role == "judge" for one in statements):
        return set()
    start, end = (pick(one.round for one in voters) for pick in (min, max))
    opening = {one.agent for one in voters if one.round == start}
    earlier = {one.agent for one in voters if one.round < end}
    closing = {one.agent for one in voters if one.round == end}
    named = set(filter(is_judge_name, earlier | closing))
    if len(named & opening) > 1 or len(opening - named) < 2:
        named -= opening
    return named | (closing - earlier if len(closing) == 1 and len(earlier) > 1 else set())
