"""A BERT sentence encoder in NumPy. It spares the extra a deep-learning runtime of a gigabyte."""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file
from scipy.special import erf, softmax
from tokenizers import Tokenizer

from swaycheck_analyzers._base.errors import InputError

Array = NDArray[np.float32]

_FILES = ("config.json", "tokenizer.json", "model.safetensors")
_MOST_TOKENS = 128
_BATCH = 64


class Encoder:
    """Mean-pooled BERT, as sentence-transformers runs its MiniLM models."""

    def __init__(self, config: Path, tokenizer: Path, weights: Path) -> None:
        settings = json.loads(config.read_text(encoding="utf-8"))
        if (settings.get("model_type"), settings.get("hidden_act")) != ("bert", "gelu"):
            raise ValueError(f"its architecture is {settings.get('model_type')}, not BERT")
        self._layers: int = settings["num_hidden_layers"]
        self._heads: int = settings["num_attention_heads"]
        self._width: int = settings["hidden_size"]
        self._epsilon: float = settings["layer_norm_eps"]
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        self._weights: dict[str, Array] = {
            name.removeprefix("bert."): value.astype(np.float32, copy=False)
            for name, value in load_file(weights).items()
        }

    def encode(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """A unit vector for each text."""
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        by_length = defaultdict(list)  # texts of one length need neither padding nor a mask
        for index, ids in enumerate(tokens):
            by_length[len(ids)].append(index)
        vectors = np.zeros((len(texts), self._width))
        for members in by_length.values():
            for at in range(0, len(members), _BATCH):
                batch = members[at : at + _BATCH]
                vectors[batch] = self._states(np.array([tokens[index] for index in batch])).mean(axis=1)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    def _states(self, tokens: NDArray[np.intp]) -> Array:
        word, position, kind = (
            self._weights[f"embeddings.{name}_embeddings.weight"]
            for name in ("word", "position", "token_type")
        )
        states = self._norm(word[tokens] + position[: tokens.shape[1]] + kind[0], "embeddings")
        for index in range(self._layers):
            layer = f"encoder.layer.{index}"
            attended = self._dense(self._attend(states, layer), f"{layer}.attention.output.dense")
            states = self._norm(states + attended, f"{layer}.attention.output")
            wide = self._dense(states, f"{layer}.intermediate.dense")
            activated = wide * (1 + erf(wide / 2**0.5)) / 2
            states = self._norm(states + self._dense(activated, f"{layer}.output.dense"), f"{layer}.output")
        return states

    def _attend(self, states: Array, layer: str) -> Array:
        query, key, value = (
            self._dense(states, f"{layer}.attention.self.{name}")
            .reshape(*states.shape[:2], self._heads, -1)
            .swapaxes(1, 2)
            for name in ("query", "key", "value")
        )
        attention = softmax(query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5, axis=-1)
        attended: Array = (attention @ value).swapaxes(1, 2).reshape(states.shape)
        return attended

    def _dense(self, states: Array, name: str) -> Array:
        flat = states.reshape(-1, states.shape[-1]) @ self._weights[f"{name}.weight"].T
        return (flat + self._weights[f"{name}.bias"]).reshape(*states.shape[:2], -1)

    def _norm(self, states: Array, name: str) -> Array:
        centred = states - states.mean(axis=-1, keepdims=True)
        scaled: Array = centred / np.sqrt((centred**2).mean(axis=-1, keepdims=True) + self._epsilon)
        return scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


@lru_cache(maxsize=1)
def load_encoder(model: str) -> Encoder:
    """From a folder, or by name from the Hugging Face hub."""
    folder = Path(model).expanduser()
    try:
        paths = [folder / name if folder.is_dir() else Path(hf_hub_download(model, name)) for name in _FILES]
        if missing := [path.name for path in paths if not path.is_file()]:
            raise ValueError(f"it has no {missing[0]}")
        return Encoder(*paths)
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"The embedding model {model!r} cannot be loaded: {cause}. Give the hub name or the folder of a "
            f"BERT sentence-transformers model with {', '.join(_FILES)}."
        ) from error
