"""Checks from the traces that no turn had what its arm denies it: a peer, the future, or a new document.

Text is matched by runs of four words, so a leak is found if it is quoted, and missed if it is paraphrased.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from swaycheck_analyzers._debate.journal import Source
from swaycheck_analyzers._debate.lineage import stems
from swaycheck_analyzers._debate.moments import is_late
from swaycheck_analyzers._experiment.arms import FETCHING, Sitting
from swaycheck_analyzers._experiment.documents import Document
from swaycheck_analyzers._experiment.keys import JUDGE
from swaycheck_analyzers._experiment.observed import Observed
from swaycheck_analyzers._experiment.prompts import written
from swaycheck_analyzers._experiment.result import Checks
from swaycheck_analyzers._experiment.study import Study
from swaycheck_analyzers._experiment.turns import FIRST, Turn
from swaycheck_analyzers._problems import Notice

Phrase = tuple[str, ...]
_PHRASE_WORDS = 4
_QUOTED_PHRASES, _FEWEST_PHRASES, _QUOTED_SHARE = 8, 3, 0.7
_SHORT_ID = 16  # some local servers draw response ids from a thousand
COMPROMISING = {
    "peer_leak": "{count} of the turns that were to be alone had a peer's words; the first is {first}. "
    "Remove what the agents share, such as a memory or a file, and run a new study.",
    "late_document_seen": "{count} of the turns had a document from after their decision time; the first is "
    '{first}. Limit the agent\'s tools and memory to turn["time"], and run a new study.',
    "retrieval_mixed": "{count} of the revisions fetched a new document outside the retrieval arms, which "
    "mixes "
    'retrieval with communication; the first is {first}. Search only if turn["may_search"], and run a new '
    "study.",
}
_DOUBTS = {
    "undated_documents": "{count} of the turns fetched a document that cannot be shown to predate the "
    "decision; the first is {first}. Have the tool return `published`, with its hour and zone.",
    "peers_not_delivered": "In {count} of the turns that were given peers' answers, no model was seen to be "
    "sent them; the first is {first}. Pass on the whole prompt.",
    "untraced_turns": "{count} of the turns have no trace, so they could not be checked; the first is "
    "{first}.",
    "cached_replies": "{count} of the turns got a reply that another turn had got, so a cache answered; the "
    "first is {first}. Switch it off: it hides variation, and makes arms look cheap and alike.",
}


class LeakCheck:
    """Give it every sitting; then read `checks` and `notices`."""

    def __init__(self, study: Study, sittings: Sequence[Sitting], observed: Mapping[str, Observed]) -> None:
        self._study, self._observed = study, observed
        self._found: dict[str, list[str]] = defaultdict(list)
        self._counts: Counter[str] = Counter()
        self._responses: set[str] = set()
        self._documents: dict[str, list[Document]] = defaultdict(list)  # by text
        for document in study.archive.documents:
            self._documents[document.source.text or ""].append(document)
        self._texts_with: dict[Phrase, list[str]] = defaultdict(list)
        for text in self._documents:
            for phrase in _phrases_of(text):
                self._texts_with[phrase].append(text)
        by_event: dict[str, list[Turn]] = defaultdict(list)
        for sitting in sittings:
            by_event[sitting.event.name] += sitting.turns()
        for turns in by_event.values():
            self._check_event(turns)

    @property
    def checks(self) -> Checks:
        """The counts. That debate is seen to read its peers shows that the search for them works."""
        return Checks(
            **self._counts,
            alone_but_read_a_peer=len(self._found["peer_leak"]),
            saw_a_late_document=len(self._found["late_document_seen"]),
            fetched_without_retrieval=len(self._found["retrieval_mixed"]),
        )

    def notices(self) -> Iterator[Notice]:
        """One for each kind of thing found."""
        for code, message in (COMPROMISING | _DOUBTS).items():
            if places := self._found[code]:
                yield Notice(code, message.format(count=f"{len(places):,}", first=places[0]))

    def _check_event(self, turns: Sequence[Turn]) -> None:
        self._counts["turns"] += len(turns)
        traced = []
        for turn in turns:
            if seen := self._observed.get(turn.request.id):
                traced.append((turn, seen, _phrases(seen.heard)))
            elif not turn.reply.failed:
                self._note("untraced_turns", turn)
        # Only words that a speaker coined count: anyone may have been told what it repeats from its prompt.
        coined = [(turn, seen, _phrases(_words(turn)) - heard) for turn, seen, heard in traced]
        first_texts: dict[tuple[int, str], set[str]] = defaultdict(set)
        for turn, seen, heard in traced:
            request = turn.request
            foreign = heard - _phrases([*self._given(turn), *seen.drafts])
            self._counts["traced"] += 1
            if request.peers:
                self._check_delivery(turn, seen, heard)
            else:
                self._counts["alone"] += 1
                earlier = [one for one in coined if one[1].start_ns < seen.end_ns]
                self._check_alone(turn, seen, foreign, earlier)
            from_peers = _phrases(text for peer in request.peers for text in _words(peer))
            self._check_time(turn, seen, heard, foreign - from_peers)
            had = first_texts[request.repeat, request.agent]
            if request.chain == FIRST:
                had.update(map(_identity, (*request.documents, *seen.found)))
            fresh = [one for one in seen.found if _identity(one) not in had]
            if fresh and request.chain not in FETCHING and request.agent != JUDGE:
                self._note("retrieval_mixed", turn, fresh[0].id)
            if not self._responses.isdisjoint(
                ids := [one for one in seen.response_ids if len(one) > _SHORT_ID]
            ):
                self._note("cached_replies", turn)
            self._responses.update(ids)

    def _given(self, turn: Turn) -> Iterator[str]:
        """What the plan lets this turn have, worked out apart from the prompt that it was sent."""
        request, event = turn.request, turn.request.event
        yield from (self._study.keys.task or "", event.question)
        yield self._study.keys.speakers[request.agent].role or ""
        for source in request.documents:
            if any(one.is_in_time(event) for one in self._documents[source.text or ""]):
                yield source.text or ""
        if request.own and request.own.request.agent == request.agent:
            yield from _words(request.own)

    def _check_alone(
        self,
        turn: Turn,
        seen: Observed,
        foreign: set[Phrase],
        earlier: Iterable[tuple[Turn, Observed, set[Phrase]]],
    ) -> None:
        for peer, told, coined in earlier:
            if peer.request.agent == turn.request.agent:
                continue
            shared = len(coined & foreign)
            is_quoted = shared >= min(_QUOTED_PHRASES, max(_FEWEST_PHRASES, _QUOTED_SHARE * len(coined)))
            if is_quoted or _votes_in(seen, peer) > max(
                _votes_in(told, peer), self._own_mentions(turn, peer)
            ):
                self._note("peer_leak", turn, peer.request.agent)
                return

    def _own_mentions(self, turn: Turn, peer: Turn) -> int:
        pattern = _vote_pattern(peer.request.agent, written(peer.answer))
        return sum(len(pattern.findall(text)) for text in self._given(turn))

    def _check_delivery(self, turn: Turn, seen: Observed, heard: set[Phrase]) -> None:
        self._counts["with_peers"] += 1
        if any(
            _votes_in(seen, peer) or _is_mostly_in(_phrases(_words(peer)), heard)
            for peer in turn.request.peers
        ):
            self._counts["with_peers_and_read_one"] += 1
        elif not turn.reply.failed:
            self._note("peers_not_delivered", turn)

    def _check_time(self, turn: Turn, seen: Observed, heard: set[Phrase], foreign: set[Phrase]) -> None:
        event = turn.request.event
        if event.time is None:
            return
        self._counts["dated"] += 1
        lateness = {one.id: one.published and is_late(one.published, event.time.moment) for one in seen.found}
        late = [name for name, is_after in lateness.items() if is_after]
        quoted = Counter(text for phrase in foreign for text in self._texts_with.get(phrase, ()))
        for text, count in quoted.items():
            copies = self._documents[text]
            is_future = all(one.published and one.published.earliest > event.time.latest for one in copies)
            if is_future and count >= _FEWEST_PHRASES and self._is_quoted(text, heard, seen):
                late.append(copies[0].source.id)
        if late:
            self._note("late_document_seen", turn, late[0])
        elif unclear := [name for name, is_after in lateness.items() if is_after is None]:
            self._note("undated_documents", turn, unclear[0])

    def _is_quoted(self, text: str, heard: set[Phrase], seen: Observed) -> bool:
        """Releases repeat their wording each quarter, so its figures must be there too, in one passage."""
        figures = {word for word in stems(text) if word[:1].isdigit()}
        return _is_mostly_in(_phrases_of(text), heard) and any(
            figures <= set(stems(one)) for one in seen.heard
        )

    def _note(self, code: str, turn: Turn, what: str | None = None) -> None:
        request = turn.request
        place = f"{request.agent} on {request.event.name}, {request.chain} round {request.round}"
        self._found[code].append(f"{place} ({what})" if what else place)


def _words(turn: Turn) -> list[str]:
    return [turn.reason, *(claim.text for claim in turn.claims)]


def _identity(source: Source) -> str:
    return source.url or source.id


def _is_mostly_in(phrases: Iterable[Phrase], heard: set[Phrase]) -> bool:
    found = [phrase in heard for phrase in phrases]
    return bool(found) and sum(found) >= _QUOTED_SHARE * len(found)


def _votes_in(seen: Observed, peer: Turn) -> int:
    """A bare vote leaves no phrase to find, but it is passed on with a name: "bull: buy"."""
    if peer.answer is None:
        return 0
    pattern = _vote_pattern(peer.request.agent, written(peer.answer))
    return sum(len(pattern.findall(text)) for text in seen.heard)


@lru_cache(maxsize=512)
def _vote_pattern(agent: str, answer: str) -> re.Pattern[str]:
    verb = r"(?:\W{1,4}(?:said|says|voted|votes|answer|answered|chose))?"
    return re.compile(rf"(?<!\w){re.escape(agent)}{verb}\W{{1,4}}{re.escape(answer)}(?!\w)", re.IGNORECASE)


def _phrases(texts: Iterable[str]) -> set[Phrase]:
    return set().union(*map(_phrases_of, texts))


@lru_cache(maxsize=1024)
def _phrases_of(text: str) -> frozenset[Phrase]:
    words = stems(text.replace("\\n", " "))
    return frozenset(zip(*(words[at:] for at in range(_PHRASE_WORDS)), strict=False))
