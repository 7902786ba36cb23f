"""Comparing queries by meaning, so that "churn" and "attrition" are close."""

from collections.abc import Sequence

import numpy as np

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._compare.terms import Items
from swaycheck_analyzers._stats.distances import Directions, encode
from swaycheck_analyzers._stats.layout import ratio


def query_directions(queries: Sequence[Items | None], model: str) -> Directions:
    """Return the mean direction of each run's queries, under a model named by hub name or folder."""
    try:
        from swaycheck_analyzers._channels.encoder import load_encoder
    except ImportError as error:
        raise InputError(
            f"Comparing queries by meaning needs {error.name}. Run: pip install 'swaycheck[meaning]'"
        ) from error
    codes, searches = encode(queries)
    distinct = sorted({text for search in searches for text in search})
    row = {text: index for index, text in enumerate(distinct)}
    vectors = load_encoder(model).encode(distinct)
    sums = np.zeros((len(searches), vectors.shape[1]))
    for index, search in enumerate(searches):
        sums[index] = vectors[[row[text] for text in search]].sum(axis=0)
    return Directions(codes, ratio(sums, np.linalg.norm(sums, axis=1, keepdims=True)))
