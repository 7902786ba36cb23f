"""Takes a few events through every stage first, so that a study that cannot answer stops while it is cheap.

A crash in revisions would otherwise show only after all first answers, and mending the code forfeits those.
"""

from collections import defaultdict
from collections.abc import Sequence

from swaycheck_analyzers._designs.debate.arms import Transcript
from swaycheck_analyzers._designs.debate.asking.turns import FIRST, Turn
from swaycheck_analyzers._designs.debate.caveats import what_went_wrong
from swaycheck_analyzers._designs.debate.config import JUDGE
from swaycheck_analyzers._designs.debate.study import DebateStudy
from swaycheck_analyzers._engine.scheduler import StoppedError

PILOT_EVENTS = 3
FEWEST_PILOTED = 10  # events; a smaller study is a pilot itself


def check_pilot(study: DebateStudy, transcripts: Sequence[Transcript]) -> None:
    """Raise StoppedError if the rest would be bought for nothing."""
    if problem := _broken_turn(transcripts) or _no_room(study, transcripts):
        raise StoppedError(
            f"the study stopped after its first {PILOT_EVENTS} events, as it could not reach a conclusion: "
            f"{problem} To go on regardless, repeat the command."
        )


def _broken_turn(transcripts: Sequence[Transcript]) -> str | None:
    alike: dict[tuple[str, int, str], list[Turn]] = defaultdict(list)
    for turn in (turn for one in transcripts for turn in one.turns()):
        alike[turn.request.chain, turn.request.round, turn.request.agent].append(turn)
    for (chain, number, agent), turns in alike.items():
        if len(turns) >= PILOT_EVENTS and all(turn.answer is None for turn in turns):
            wanted = {FIRST: "first answer", JUDGE: "ruling"}.get(
                chain, f"answer in round {number} of {chain}"
            )
            return (
                f"{agent} gave no valid {wanted}. For example, {what_went_wrong(turns[0])}. "
                "Fix that, and give a new --out folder."
            )
    return None


def _no_room(study: DebateStudy, transcripts: Sequence[Transcript]) -> str | None:
    if any(len(one.chains["debate"]) > 1 for one in transcripts):
        return None
    first = max(sum(turn.tokens for turn in one.chains[FIRST][0]) for one in transcripts)
    return (
        f"no round of debate fits in {study.budgets[-1]:,} tokens. An event's first answers took up to "
        f"{first:,}, and each round takes more than that again. Raise `budgets`, which keeps the answers."
    )
