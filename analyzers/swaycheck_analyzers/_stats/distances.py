"""Distances between runs, from 0 to 1. Each measure takes one value per run, None where unobserved."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property
from itertools import chain, count, pairwise
from typing import TypeVar

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from scipy.sparse import csr_array

from swaycheck_analyzers._stats.layout import Floats, Ints

Value = TypeVar("Value", bound=Hashable)

_DENSE = 200_000  # runs × items
_TABULATED = 128  # with no more distinct values than this, all their distances are computed at once


def encode(values: Iterable[Value | None]) -> tuple[Ints, list[Value]]:
    """Return each value's index among the distinct values (-1 for None), and those values."""
    seen: dict[Value | None, int] = defaultdict(count().__next__, {None: -1})
    codes = np.fromiter(map(seen.__getitem__, values), dtype=np.intp)
    return codes, [value for value in seen if value is not None]


class Measure(ABC):
    """A channel's values, and the distance between any two of them."""

    codes: Ints  # by run: equal for equal values, -1 where unobserved

    def distances(self, codes: Ints) -> Floats:
        """Return distances of shape (groups, n, n), for codes of shape (groups, n) that are not -1."""
        if self._table is None:
            return self._compute(codes)
        return self._table[codes[:, :, None], codes[:, None, :]]

    @cached_property
    def _table(self) -> Floats | None:
        distinct = self.codes.max() + 1
        return self._compute(np.arange(distinct)[None])[0] if distinct <= _TABULATED else None

    @abstractmethod
    def _compute(self, codes: Ints) -> Floats: ...

    @abstractmethod
    def features(self) -> csr_array:
        """Return, by distinct value, the things of which an arm can have more."""

    def change(self, distances: Floats) -> Floats:
        """Return how far answers count as changed, where no repeat shows which differences are noise."""
        return distances

    def among(self, runs: Ints) -> Floats:
        """Return the distance matrix of some runs, all of which have a value."""
        matrix: Floats = self.distances(self.codes[runs][None])[0]
        return matrix


class Numbers(Measure):
    """The absolute difference of values that are given as shares of their scale's range."""

    def __init__(self, values: Iterable[float | None]) -> None:
        self.codes, distinct = encode(values)
        self._distinct = np.array([*distinct, 0.0])
        self.values: Floats = self._distinct[self.codes]  # by run; 0 where unobserved

    def features(self) -> csr_array:
        return csr_array(self._distinct[:, None])

    def _compute(self, codes: Ints) -> Floats:
        values = self._distinct[codes]
        result: Floats = np.abs(values[:, :, None] - values[:, None, :])
        return result


class Sets(Measure):
    """Jaccard's distance. Two empty sets are equal; for sets of one label it is 0 or 1."""

    def __init__(self, values: Iterable[Iterable[str] | None]) -> None:
        self.codes, distinct = encode(None if one is None else tuple(sorted(set(one))) for one in values)
        columns, self.items = encode(chain.from_iterable(distinct))
        self._sizes = np.array([len(one) for one in distinct], dtype=np.intp)
        self.members = csr_array(  # distinct sets by items
            (np.ones(len(columns)), columns, np.concatenate([[0], self._sizes.cumsum()])),
            shape=(len(distinct), len(self.items)),
        )

    @classmethod
    def of_labels(cls, values: Iterable[str | None]) -> "Sets":
        """Return sets of one label each."""
        codes, labels = encode(values)
        sets = cls([label] for label in labels)
        sets.codes = codes
        return sets

    def features(self) -> csr_array:
        return self.members

    def change(self, distances: Floats) -> Floats:
        # The one item that differs may be the one that decides.
        return np.ceil(distances) if self._sizes.max(initial=0) > 1 else distances

    def _compute(self, codes: Ints) -> Floats:
        sizes = self._sizes[codes]
        shared = self._shared(codes)
        union = sizes[:, :, None] + sizes[:, None, :] - shared
        result: Floats = union - shared
        result /= np.maximum(union, 1, out=union)
        return result

    def _shared(self, codes: Ints) -> Floats:
        groups, size = codes.shape
        rows = self.members[codes.ravel()]
        if len(self.items) <= 8 * size or codes.size * len(self.items) <= _DENSE:
            dense: Floats = rows.toarray().reshape(groups, size, -1)
            return dense @ dense.transpose(0, 2, 1)
        # Each group gets columns of its own, so that one product compares runs only within groups.
        group = np.repeat(np.arange(groups), self._sizes[codes].sum(axis=1))
        used, columns = np.unique(group * len(self.items) + rows.indices, return_inverse=True)
        apart = csr_array((rows.data, columns, rows.indptr), shape=(codes.size, len(used)))
        product = (apart @ apart.T).tocoo()
        shared = np.zeros((codes.size, size))
        shared[product.row, product.col % size] = product.data
        return shared.reshape(groups, size, size)


class Walks(Measure):
    """Levenshtein's edit distance over the longer string's length."""

    def __init__(self, values: Iterable[str | None]) -> None:
        self.codes, self._walks = encode(values)

    def features(self) -> csr_array:
        """Return which step follows which, and how often."""
        counts = (Counter(pairwise(f" {walk} ")).items() for walk in self._walks)
        sets = Sets([f"{a}{b}{n}" for (a, b), times in one for n in range(times)] for one in counts)
        return sets.members[sets.codes]

    def change(self, distances: Floats) -> Floats:
        return np.ceil(distances)

    def _compute(self, codes: Ints) -> Floats:
        result = np.empty((*codes.shape, codes.shape[1]))
        for group, row in enumerate(codes.tolist()):
            walks = [self._walks[code] for code in row]
            result[group] = cdist(walks, walks, scorer=Levenshtein.normalized_distance, dtype=np.float64)
        return result


class Directions(Measure):
    """One minus the cosine of two unit vectors, at most 1. A zero vector is at 1 from every other."""

    def __init__(self, codes: Ints, vectors: Floats) -> None:
        self.codes = codes
        self._vectors = vectors

    def features(self) -> csr_array:
        return csr_array(self._vectors)

    def _compute(self, codes: Ints) -> Floats:
        vectors = self._vectors[codes]
        apart = np.clip(1 - vectors @ vectors.transpose(0, 2, 1), 0, 1)
        result: Floats = apart * (codes[:, :, None] != codes[:, None, :])
        return result
