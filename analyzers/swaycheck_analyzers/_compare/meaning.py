"""Comparing queries by meaning, so that "churn" and "attrition" are close."""

import numpy as np

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.words import without_echo
from swaycheck_analyzers._compare.keywords import Keywords
from swaycheck_analyzers._compare.sample import Sample
from swaycheck_analyzers._stats.distances import Directions, encode
from swaycheck_analyzers._stats.layout import ratio


def query_meanings(sample: Sample, keywords: Keywords, model: str) -> Directions:
    """Each run as the mean direction of its queries, with their echo left out."""
    try:
        from swaycheck_analyzers._compare.encoder import load_encoder
    except ImportError as error:
        raise InputError(
            f"Comparing queries by meaning needs {error.name}. Run: pip install 'swaycheck[meaning]'"
        ) from error

    def texts(index: int) -> tuple[str, ...] | None:
        kept = keywords.kept[index]
        if not kept:
            return kept
        echo = keywords.echoes[sample.layout.pair[index]]
        return tuple(sorted({without_echo(query, echo) for query in sample.runs[index].queries or ()} - {""}))

    codes, searches = encode(texts(index) for index in range(len(sample.runs)))
    distinct = sorted({text for search in searches for text in search})
    row = {text: index for index, text in enumerate(distinct)}
    vectors = load_encoder(model).encode(distinct)
    sums = np.zeros((len(searches), vectors.shape[1]))
    for index, search in enumerate(searches):
        sums[index] = vectors[[row[text] for text in search]].sum(axis=0)
    return Directions(codes, ratio(sums, np.linalg.norm(sums, axis=1, keepdims=True)))
