"""Whether the two arms differed in contact, and in nothing else: the condition `controlled`."""

from collections.abc import Iterator, Sequence

from swaycheck_analyzers._base.notices import Code, Notice
from swaycheck_analyzers._base.phrases import counted, listed, some
from swaycheck_analyzers._designs.debate.asking.turns import Turn
from swaycheck_analyzers._designs.debate.own.attribution import Utterances
from swaycheck_analyzers._designs.debate.own.config import NO_CONTACT
from swaycheck_analyzers._designs.debate.own.contact import Hearing, Sitting, Way, find_hearings
from swaycheck_analyzers._designs.debate.result import Checks
from swaycheck_analyzers._read.runs.record import Run

_GAPS = ("content", "context", "reply", "truncated")  # as `Run.unseen` names them
_LEAKS: dict[Way, str] = {
    "said": "a peer's words. On {event}, {reader} got these from {through}: {words}. Pass peers' words on "
    "only as the text of messages, and keep no memory between runs.",
    "relayed": "something that its peers had shaped. On {event}, {reader} heard from {peers} through "
    "{through}: {words}. Give debaters the speeches themselves. If that joins two debates, study one at a "
    "time, and name only its `debaters`.",
    "unexplained": "text of unknown origin, which may be a tally or a retelling of its peers. On {event}, "
    "{reader} got this after {peers} spoke: {words}. If it is outside data, mark the function that fetches "
    "it with @swaycheck.retriever.",
}


class Control:
    """Checks the last attempt of each of a system's runs against its trace."""

    def __init__(self, debaters: Sequence[str], runs: Sequence[tuple[Turn, Run | None]]) -> None:
        self._debaters, self._runs = debaters, runs
        traced = [(turn.request, run) for turn, run in runs if run]
        self._sittings = [
            Sitting(asked.event.name, asked.chain, run.prompt or "", asked.event.choices, run.calls.handovers)
            for asked, run in sorted(traced, key=lambda one: one[1].start_ns or 0)
            if run.calls
        ]
        find_hearings(self._sittings, debaters)
        self._alone = [one for one in self._sittings if one.arm == NO_CONTACT]
        self._talking = [one for one in self._sittings if one.arm != NO_CONTACT]
        self._untraced = [turn for turn, run in runs if not (turn.reply.failed or _is_whole(run))]

    @property
    def checks(self) -> Checks:
        """The counts, in which a turn is one run of the system."""
        return Checks(
            turns=len(self._runs),
            traced=len(self._sittings),
            alone=len(self._alone),
            alone_but_read_a_peer=sum(bool(one.hearings) for one in self._alone),
            with_peers=len(self._talking),
            with_peers_and_read_one=sum(bool(one.hearings) for one in self._talking),
        )

    def notices(self) -> Iterator[Notice]:
        """Yield each reason why the condition fails, the most basic first."""
        if unseen := self._unseen_debaters():
            yield unseen
        elif not any(one.hearings for one in self._talking):
            yield Notice(
                "peers_not_delivered",
                "In the debate arm no debater was given anything of a peer, so there is no contact to take "
                "away. Name as `debaters` the nodes or sub-agents that read each other.",
            )
        for how, message in _LEAKS.items():
            found = [(one, [each for each in one.hearings if each.how == how]) for one in self._alone]
            if leaks := [(one.event, heard[0]) for one, heard in found if heard]:
                share = f"In {len(leaks):,} of {counted(len(self._alone), 'run')} without contact"
                code: Code = "unexplained_input" if how == "unexplained" else "peer_leak"
                yield Notice(code, f"{share}, a debater was given {_filled(message, *leaks[0])}")
        if self._untraced:
            first = self._untraced[0].request
            yield Notice(
                "untraced_turns",
                f"In {counted(len(self._untraced), 'run')}, what the models were given is not all on record; "
                f"the first is {first.chain} on {first.event.name}. Switch off any cache of answers, and "
                "raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT if long prompts are cut.",
            )

    def _unseen_debaters(self) -> Notice | None:
        calls = (call for one in self._sittings for call in one.handovers if call.kind == "model")
        callers = {tuple(name for name, _ in call.within) for call in calls}
        seen = set(map(Utterances(self._debaters).debater_among, callers))
        if not (missing := [name for name in self._debaters if name not in seen]):
            return None
        names = sorted({name for within in callers for name in within[1:]})
        found = f"Models were called by {listed(names[:30])}" if names else "No node or sub-agent called one"
        return Notice(
            "debater_unseen",
            f"No model call was seen from the debater {some(missing)}. {found}. A debater is a LangGraph "
            "node or a function with @swaycheck.agent; mark an unknown model client with @swaycheck.model.",
        )


def _is_whole(run: Run | None) -> bool:
    if run is None or run.status == "incomplete" or not run.model_calls:
        return False
    return not any(gap in _GAPS or gap.startswith("unpatched.") for gap in run.unseen)


def _filled(message: str, event: str, heard: Hearing) -> str:
    return message.format(
        event=event,
        reader=heard.reader,
        peers=listed(sorted(heard.peers)),
        through=heard.through,
        words=f'"{heard.words}"',
    )
