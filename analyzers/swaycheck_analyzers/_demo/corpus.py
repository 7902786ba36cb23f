"""A small fictional library, with favourable, adverse and neutral documents on each built-in scenario."""

import csv
import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files

import snowballstemmer

RESULTS_PER_SEARCH = 4
_SHORTEST_TERM = 3


@dataclass(frozen=True, slots=True)
class LibraryEntry:
    """A document. The agent sees its id, title and text; only the simulated model knows the rest."""

    id: str
    topic: str
    stance: str
    title: str
    text: str


def _terms(text: str) -> list[str]:
    words = [word for word in re.findall(r"\w+", text.lower()) if len(word) >= _SHORTEST_TERM]
    # A stemmer holds state, so threads cannot share one.
    return list(snowballstemmer.stemmer("english").stemWords(words))


DOCUMENTS = {
    row["id"]: LibraryEntry(**row)
    for row in csv.DictReader(files(__package__).joinpath("corpus.csv").read_text("utf-8").splitlines())
}
# A word of the title counts twice.
_COUNTS = {key: Counter(_terms(f"{doc.title} {doc.title} {doc.text}")) for key, doc in DOCUMENTS.items()}
_SPREAD = Counter(term for counts in _COUNTS.values() for term in counts)


@lru_cache(maxsize=256)
def search(query: str) -> tuple[LibraryEntry, ...]:
    """Return the documents that match best by TF-IDF, best first."""
    weights = {
        term: math.log(len(DOCUMENTS) / _SPREAD[term]) ** 2 for term in _terms(query) if term in _SPREAD
    }
    scores = {
        key: sum(weight * math.log1p(counts[term]) for term, weight in weights.items())
        for key, counts in _COUNTS.items()
    }
    best = sorted(scores, key=lambda key: -scores[key])[:RESULTS_PER_SEARCH]
    return tuple(DOCUMENTS[key] for key in best if scores[key] > 0)
