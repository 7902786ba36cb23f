"""Comparing queries by meaning, so that "churn" and "attrition" are close."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._compare.terms import Items
from swaycheck_analyzers._stats.distances import Directions, encode
from swaycheck_analyzers._stats.layout import Floats, ratio

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer


def query_directions(queries: Sequence[Items | None], model: str) -> Directions:
    """Return the mean direction of each run's queries, under a model named by hub name or folder."""
    codes, searches = encode(queries)
    distinct = sorted({text for search in searches for text in search})
    row = {text: index for index, text in enumerate(distinct)}
    vectors = _embed(distinct or [""], model)  # no text at all would not give the vectors' width
    sums = np.zeros((len(searches), vectors.shape[1]))
    for index, search in enumerate(searches):
        sums[index] = vectors[[row[text] for text in search]].sum(axis=0)
    return Directions(codes, ratio(sums, np.linalg.norm(sums, axis=1, keepdims=True)))


def _embed(texts: list[str], model: str) -> Floats:
    """Return a unit vector for each text."""
    try:
        return np.asarray(_load(model).encode(texts, normalize_embeddings=True, show_progress_bar=False))
    except ModuleNotFoundError as error:
        raise InputError(
            f"Comparing queries by meaning needs {error.name}. Run: pip install sentence-transformers"
        ) from error
    except Exception as error:  # each of a model's files is read by another library, with errors of its own
        cause = str(error).strip().partition("\n")[0].removesuffix(".")
        raise InputError(
            f"The embedding model {model!r} cannot be loaded: {cause}. Give the hub name or the whole folder "
            "of a sentence-transformers model, with its tokenizer_config.json."
        ) from error


@lru_cache(maxsize=1)
def _load(model: str) -> "SentenceTransformer":
    from sentence_transformers import SentenceTransformer

    folder = Path(model).expanduser()
    return SentenceTransformer(str(folder) if folder.is_dir() else model, device="cpu")
