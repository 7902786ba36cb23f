"""Who spoke in each traced turn, and in which round, where no label says.

`read` holds, for each turn, the positions of the earlier turns whose words it had read.
"""

from collections import Counter
from collections.abc import Sequence

from swaycheck_analyzers._audit.reading.judges import is_judge_name
from swaycheck_analyzers._audit.reading.rows import as_round
from swaycheck_analyzers._audit.reading.turns import TracedTurn
from swaycheck_analyzers._read.tables.cells import as_text

HOW_TO_MARK = "Put each turn inside `with swaycheck.labels(event=..., round=..., agent=...)`."


def name_speakers(
    turns: Sequence[TracedTurn], read: Sequence[list[int]], assumptions: list[str]
) -> list[str]:
    """One function may play every part. Its turns are then told apart by system prompt, or by order."""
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
    """A voter's first turn is round 0. Whoever speaks only at the end, having read the others, judges."""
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
    """How many agents one function's turns belong to. `alone`: no other function takes a turn."""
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
    first = turn.calls[0].input_messages if turn.calls else ()
    return "\n".join(message.text for message in first if message.role in {"system", "developer"})
