"""Which sources are one source: copies, excerpts and light rewrites, in any script."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Literal

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from swaycheck._contract.urls import canonical_url
from swaycheck_analyzers._audit.facts.entities import same_entity
from swaycheck_analyzers._audit.facts.figure_index import FigureIndex
from swaycheck_analyzers._audit.journal import Source
from swaycheck_analyzers._audit.words import stems
from swaycheck_analyzers._base.words import fold

Relation = Literal["copy", "excerpt", "rewrite"]
Hashes = NDArray[np.int64]

# Replacing one word in three keeps (2/3)² = 44% of word pairs and (2/3)³ = 30% of triples. Separate articles
# on one topic share names and stock phrases, which come to about half of these thresholds at most.
_PAIRS_OF_A_REWRITE, _TRIPLES_OF_A_REWRITE = 0.4, 0.2
# Texts that report the same figures need less wording in common.
_PAIRS_WITH_SAME_FIGURES, _WORDS_WITH_SAME_FIGURES = 0.28, 0.62
_VERBATIM = 0.9
_SIMILAR_LENGTH = 0.7
_FEWEST_PAIRS = 5
_CANDIDATES = 4  # per source, which keeps an event with thousands of sources linear
_LEGAL_PHRASES = (
    *("forward-looking statement", "no obligation to", "differ materially", "past performance"),
    *("investment advice", "all rights reserved"),
)


@dataclass(frozen=True, slots=True)
class Link:
    """A retelling of `parent` by `child`. `shared` is the share of the shorter's word pairs in the other."""

    parent: str
    child: str
    relation: Relation
    shared: float


@dataclass(frozen=True, slots=True)
class Lineage:
    """Families of sources. Each starts with its likely original: the earliest, or else the longest."""

    families: tuple[tuple[str, ...], ...]
    links: tuple[Link, ...]


@dataclass(frozen=True, slots=True)
class _Fingerprint:
    words: Hashes
    pairs: Hashes
    triples: Hashes
    figures: frozenset[str]  # to two digits, as a retelling may round them


class LineageFinder:
    """Traces lineages, remembering each text's fingerprint between events."""

    def __init__(self, figures: FigureIndex) -> None:
        self._figures = figures
        self._fingerprints: dict[str, _Fingerprint] = {}
        self._hashed = cache(lambda run: array("q", map(hash, stems(run))).tobytes())

    def trace(self, sources: Sequence[Source]) -> Lineage:
        """Group sources, which have distinct ids, into families."""
        ranked = sorted(sources, key=lambda one: (str(one.published or "9"), -len(one.text or "")))
        links = list(self._links(ranked))
        if not links:
            return Lineage(tuple((source.id,) for source in ranked), ())
        by_id = {source.id: source for source in ranked}
        absorbing = {link for link in links if _absorbs(by_id[link.child], by_id[link.parent])}
        groups: nx.utils.UnionFind[str] = nx.utils.UnionFind()
        kept = []
        placed: set[str] = set()  # the families that hold a digest and one of its stories
        for link in sorted(links, key=lambda one: (one in absorbing, -one.shared)):
            parent, child = groups[link.parent], groups[link.child]
            # A digest of two earlier stories adds no source, and does not make those two one.
            if parent != child and not (link in absorbing and child in placed):
                groups.union(parent, child)
                kept.append(link)
                if link in absorbing:
                    placed.add(groups[child])
        families: dict[str, list[str]] = defaultdict(list)
        for source in ranked:
            families[groups[source.id]].append(source.id)
        return Lineage(tuple(map(tuple, families.values())), tuple(kept))

    def _links(self, ranked: list[Source]) -> Iterator[Link]:
        first_with: dict[str, str] = {}
        distinct = []
        for source in ranked:
            address = _address(source)
            if address and first_with.setdefault(address, source.id) != source.id:
                yield Link(first_with[address], source.id, "copy", 1.0)
            if source.text and first_with.setdefault(source.text, source.id) != source.id:
                yield Link(first_with[source.text], source.id, "copy", 1.0)
            elif source.text:
                distinct.append(source)
        if len(distinct) > 1:
            for earlier, later in _candidates([self._fingerprint(one).pairs for one in distinct]):
                if link := self._relate(distinct[earlier], distinct[later]):
                    yield link

    def _relate(self, parent: Source, child: Source) -> Link | None:
        first, second = self._fingerprint(parent), self._fingerprint(child)
        common, fewest = len(first.figures & second.figures), min(len(first.figures), len(second.figures))
        # One template filled in for two quarters, or for two companies, makes two sources.
        if fewest and 2 * common <= fewest:
            return None
        pairs, triples = _contained(first.pairs, second.pairs), _contained(first.triples, second.triples)
        sizes = sorted((len(first.pairs), len(second.pairs)))
        if pairs == 1 and sizes[0] == sizes[1]:
            return Link(parent.id, child.id, "copy", 1.0)
        other_company = parent.entity and child.entity and same_entity(parent.entity, child.entity) is False
        if sizes[0] < _FEWEST_PAIRS or other_company:
            return None
        similar_length = sizes[0] > _SIMILAR_LENGTH * sizes[1]
        if triples >= _VERBATIM:
            return Link(parent.id, child.id, "copy" if similar_length else "excerpt", pairs)
        # One passage word for word, with no figure in it, is a disclaimer or a quotation.
        if triples > 0.88 * pairs and pairs < 0.7 and common < 2:
            return None
        reworded = pairs >= _PAIRS_OF_A_REWRITE and triples >= _TRIPLES_OF_A_REWRITE
        if not reworded and pairs >= _PAIRS_WITH_SAME_FIGURES and common == fewest > 1 and similar_length:
            reworded = _contained(first.words, second.words) >= _WORDS_WITH_SAME_FIGURES
        return Link(parent.id, child.id, "rewrite", pairs) if reworded else None

    def _fingerprint(self, source: Source) -> _Fingerprint:
        text = source.text or ""
        if text not in self._fingerprints:
            runs = fold(_without_legal_notices(text)).split()
            words = np.frombuffer(b"".join(map(self._hashed, runs)), dtype=np.int64)
            pairs = words[:-1] * 1_000_003 + words[1:]
            triples = pairs[:-1] * 1_000_003 + words[2:]
            figures = frozenset(f"{one.value:.2g}" for one in self._figures(text).in_order if one.is_salient)
            self._fingerprints[text] = _Fingerprint(
                _distinct(words), _distinct(pairs), _distinct(triples), figures
            )
        return self._fingerprints[text]


def _address(source: Source) -> str | None:
    """Return a source's address without its scheme and `www.`, or None if it has none."""
    written = source.url or source.id
    if "://" not in written:
        return None
    return "://" + canonical_url(written).partition("://")[2].removeprefix("www.").rstrip("/")


def _absorbs(child: Source, parent: Source) -> bool:
    """Return whether a source came out after another, and is much longer."""
    dated = child.published and parent.published and child.published != parent.published
    return bool(dated) and len(parent.text or "") < _SIMILAR_LENGTH * len(child.text or "")


def _without_legal_notices(text: str) -> str:
    """Drop legal notices: every release of a company has the same, and they may outweigh its news."""
    lowered = text.lower()
    if not any(phrase in lowered for phrase in _LEGAL_PHRASES):
        return text
    sentences = re.split(r"(?<=[.!?])\s", lowered)
    return " ".join(one for one in sentences if not any(phrase in one for phrase in _LEGAL_PHRASES)) or text


def _distinct(hashes: Hashes) -> Hashes:
    ordered = np.sort(hashes)
    return np.concatenate((ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]))


def _contained(first: Hashes, second: Hashes) -> float:
    shorter, longer = sorted((first, second), key=len)
    if not len(shorter):
        return 0.0
    found = longer.take(longer.searchsorted(shorter), mode="clip") == shorter
    return int(np.count_nonzero(found)) / len(shorter)


def _candidates(pairs: list[Hashes]) -> Iterator[tuple[int, int]]:
    """Yield the indexes of texts that may share enough word pairs, without comparing every two."""
    if len(pairs) <= _CANDIDATES:
        yield from combinations(range(len(pairs)), 2)
        return
    count, sizes = len(pairs), np.array([len(one) for one in pairs])
    hashes = np.concatenate(pairs)
    order = np.argsort(hashes, kind="stable")
    hashes, holders = hashes[order], np.repeat(np.arange(count), sizes)[order]
    # The holders of one word pair are now neighbours. Each votes for the few before it.
    votes = []
    for back in range(1, min(count, 2 * _CANDIDATES + 1)):
        same = hashes[back:] == hashes[:-back]
        votes.append(holders[back:][same] * count + holders[:-back][same])
    couples, shared = np.unique(np.concatenate(votes), return_counts=True)
    later, earlier = np.divmod(couples, count)
    share = shared / np.minimum(sizes[later], sizes[earlier])
    # In a crowd, common word pairs cast their votes elsewhere, so fewer votes must do.
    enough = np.flatnonzero(share >= _PAIRS_WITH_SAME_FIGURES / (1 if count <= 2 * _CANDIDATES + 1 else 3))
    tried: dict[int, int] = defaultdict(int)
    for index in enough[np.argsort(-share[enough], kind="stable")]:
        couple = int(earlier[index]), int(later[index])
        shorter = min(couple, key=sizes.__getitem__)
        tried[shorter] += 1
        if tried[shorter] <= _CANDIDATES:
            yield couple
