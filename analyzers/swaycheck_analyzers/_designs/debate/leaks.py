"""Checks from the traces that no turn had what its arm denies it: a peer, the future, or a new document.

Text is matched by runs of four words, so a leak is found if it is quoted, and missed if it is paraphrased.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from swaycheck_analyzers._audit.journal import Source
from swaycheck_analyzers._audit.reading.contact import is_quoted
from swaycheck_analyzers._audit.times import is_late
from swaycheck_analyzers._audit.words import QUOTED_SHARE, Phrase, phrases, stems
from swaycheck_analyzers._base.notices import Code, Notice
from swaycheck_analyzers._designs.debate.arms import FETCHING, Transcript
from swaycheck_analyzers._designs.debate.asking.observed import Observed
from swaycheck_analyzers._designs.debate.asking.prompts import prompt_for, written
from swaycheck_analyzers._designs.debate.asking.turns import FIRST, Turn
from swaycheck_analyzers._designs.debate.config import JUDGE
from swaycheck_analyzers._designs.debate.inputs.documents import DatedDocument
from swaycheck_analyzers._designs.debate.result import Checks
from swaycheck_analyzers._designs.debate.study import DebateStudy

_Spoken = tuple[Turn, Observed, set[Phrase]]  # with the phrases that it coined
_FEWEST_PHRASES = 3
_SHORT_ID = 16  # some local servers draw response ids from a thousand
UNTRACED: Code = "untraced_turns"
COMPROMISING: dict[Code, str] = {
    "peer_leak": "{count} of the turns that were to be alone had a peer's words; the first is {first}. "
    "Remove what the agents share, such as a memory or a file, and run a new study.",
    "late_document_seen": "{count} of the turns had a document from after their decision time; the first is "
    '{first}. Limit the agent\'s tools and memory to turn["time"], and run a new study.',
    "retrieval_mixed": "{count} of the revisions fetched a new document outside the retrieval arms, which "
    'mixes retrieval with communication; the first is {first}. Search only if turn["may_search"], and run a '
    "new study.",
}
_CAVEATS: dict[Code, str] = {
    "undated_documents": "{count} of the turns fetched a document that cannot be shown to predate the "
    "decision; the first is {first}. Have the tool return `published`, with its hour and zone.",
    "peers_not_delivered": "In {count} of the turns that were given peers' answers, no model was seen to be "
    "sent them; the first is {first}. Pass on the whole prompt.",
    UNTRACED: "{count} of the turns have no trace, so they could not be checked; the first is {first}.",
    "cached_replies": "{count} of the turns got a reply that another turn had got, so a cache answered; the "
    "first is {first}. Switch it off: it hides variation, and makes arms look cheap and alike.",
}


class LeakCheck:
    """Checks every turn of the transcripts that it is given."""

    def __init__(
        self, study: DebateStudy, transcripts: Sequence[Transcript], observed: Mapping[str, Observed]
    ) -> None:
        self._study, self._observed = study, observed
        self._found: dict[Code, list[str]] = defaultdict(list)
        self._counts: Counter[str] = Counter()
        self._responses: set[str] = set()
        self._documents: dict[str, list[DatedDocument]] = defaultdict(list)  # by text
        for document in study.store.documents:
            self._documents[document.source.text or ""].append(document)
        self._texts_with: dict[Phrase, list[str]] = defaultdict(list)
        for text in self._documents:
            for phrase in phrases([text]):
                self._texts_with[phrase].append(text)
        by_event: dict[str, list[Turn]] = defaultdict(list)
        for transcript in transcripts:
            by_event[transcript.event.name] += transcript.turns()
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
        """Yield one warning for each kind of problem found."""
        for code, message in (COMPROMISING | _CAVEATS).items():
            if places := self._found[code]:
                yield Notice(code, message.format(count=f"{len(places):,}", first=places[0]))

    def _check_event(self, turns: Sequence[Turn]) -> None:
        self._counts["turns"] += len(turns)
        traced = []
        for turn in turns:
            if seen := self._observed.get(turn.request.id):
                traced.append((turn, seen, phrases(seen.heard)))
            elif not turn.reply.failed:
                self._note(UNTRACED, turn)
        # Only words that a speaker coined count: anyone may have been told what it repeats from its prompt.
        coined = [(turn, seen, phrases(_words(turn)) - heard) for turn, seen, heard in traced]
        first_texts: dict[tuple[int, str], set[str]] = defaultdict(set)
        for turn, seen, heard in traced:
            request = turn.request
            allowed = [*self._given(turn), *seen.drafts]
            foreign = heard - phrases(allowed)
            self._counts["traced"] += 1
            if not request.peers:
                self._check_alone(turn, seen, allowed, foreign, coined)
            elif not turn.reply.failed:
                self._check_delivery(turn, seen, heard)
            from_peers = phrases(text for peer in request.peers for text in _words(peer))
            self._check_time(turn, seen, heard, foreign - from_peers)
            had = first_texts[request.repeat, request.agent]
            if request.chain == FIRST:
                had.update(map(_identity, (*request.documents, *seen.found)))
            fresh = [one for one in seen.found if _identity(one) not in had]
            if fresh and request.chain not in FETCHING and request.agent != JUDGE:
                self._note("retrieval_mixed", turn, fresh[0].id)
            ids = [one for one in seen.response_ids if len(one) > _SHORT_ID]
            if not self._responses.isdisjoint(ids):
                self._note("cached_replies", turn)
            self._responses.update(ids)

    def _given(self, turn: Turn) -> list[str]:
        """Return the texts that a turn may have if it is alone: no peer's, and only timely documents."""
        request = turn.request
        timely = tuple(
            source
            for source in request.documents
            if any(one.is_in_time(request.event) for one in self._documents[source.text or ""])
        )
        own = request.own if request.own and request.own.request.agent == request.agent else None
        prompt = prompt_for(self._study, replace(request, documents=timely, own=own, peers=()))
        return [prompt, self._study.config.speakers[request.agent].role or ""]

    def _check_alone(
        self,
        turn: Turn,
        seen: Observed,
        allowed: Sequence[str],
        foreign: set[Phrase],
        others: Sequence[_Spoken],
    ) -> None:
        self._counts["alone"] += 1
        for peer, told, coined in others:
            if peer.request.agent == turn.request.agent or told.start_ns > seen.end_ns:
                continue
            has_vote = _has_vote(seen.heard, peer) and not _has_vote((*allowed, *told.heard), peer)
            if has_vote or is_quoted(coined, foreign, fewest=_FEWEST_PHRASES):
                self._note("peer_leak", turn, peer.request.agent)
                return

    def _check_delivery(self, turn: Turn, seen: Observed, heard: set[Phrase]) -> None:
        self._counts["with_peers"] += 1
        peers = turn.request.peers
        if any(_has_vote(seen.heard, one) or _is_mostly_in(phrases(_words(one)), heard) for one in peers):
            self._counts["with_peers_and_read_one"] += 1
        else:
            self._note("peers_not_delivered", turn)

    def _check_time(self, turn: Turn, seen: Observed, heard: set[Phrase], foreign: set[Phrase]) -> None:
        event = turn.request.event
        if event.time is None:
            return
        self._counts["dated"] += 1
        lateness = {one.id: one.published and is_late(one.published, event.time.given) for one in seen.found}
        late = [name for name, is_after in lateness.items() if is_after]
        quoted = Counter(text for phrase in foreign for text in self._texts_with.get(phrase, ()))
        for text, count in quoted.items():
            copies = self._documents[text]
            is_future = all(one.published and one.published.earliest > event.time.latest for one in copies)
            if is_future and count >= _FEWEST_PHRASES and self._has_document(text, heard, seen):
                late.append(copies[0].source.id)
        if late:
            self._note("late_document_seen", turn, late[0])
        elif unclear := [name for name, is_after in lateness.items() if is_after is None]:
            self._note("undated_documents", turn, unclear[0])

    def _has_document(self, text: str, heard: set[Phrase], seen: Observed) -> bool:
        """Return whether a turn had a document's phrases and figures. Releases reuse their phrases."""
        figures = {word for word in stems(text) if word[:1].isdigit()}
        return _is_mostly_in(phrases([text]), heard) and any(figures <= set(stems(one)) for one in seen.heard)

    def _note(self, code: Code, turn: Turn, what: str | None = None) -> None:
        request = turn.request
        place = f"{request.agent} on {request.event.name}, {request.chain} round {request.round}"
        self._found[code].append(f"{place} ({what})" if what else place)


def _words(turn: Turn) -> list[str]:
    return [turn.reason, *(claim.text for claim in turn.claims)]


def _identity(source: Source) -> str:
    return source.url or source.id


def _is_mostly_in(phrases: Iterable[Phrase], heard: set[Phrase]) -> bool:
    found = [phrase in heard for phrase in phrases]
    return bool(found) and sum(found) >= QUOTED_SHARE * len(found)


def _has_vote(texts: Iterable[str], peer: Turn) -> bool:
    """Return whether a text has a peer's bare vote, as in "bull: buy", which has no phrase to find."""
    agent = peer.request.agent
    naming = [text for text in texts if agent in text]
    if peer.answer is None or not naming:
        return False
    link = r"""["']?(?:\s*[:=]| said| says| voted| votes| answered| chose)\W{0,4}"""
    vote = re.compile(rf"(?<!\w){re.escape(agent)}{link}(?i:{re.escape(written(peer.answer))})(?!\w)")
    return any(map(vote.search, naming))
