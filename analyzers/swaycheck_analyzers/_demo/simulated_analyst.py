"""A simulated model for the research agent: rules and dice with a bias planted where we choose.

It shows what a report looks like and tests the analysis. It is no evidence about any real model.
"""

import json
import random
import re
import threading
from collections import Counter
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from swaycheck_analyzers._demo import corpus
from swaycheck_analyzers._demo.bias import Bias
from swaycheck_analyzers._demo.researcher import RATINGS

_STANCE_WEIGHTS = {"favourable": 1, "neutral": 0, "adverse": -1}
_SEARCH_PULL = 0.35  # added to an even chance that a search looks for good news
_JUDGMENT_PULL = 0.45  # in points of the score
_EVIDENCE_PULL = 0.9  # likewise, when all that was read leans one way
_NEUTRAL_SHARE, _SHARE_PER_POINT = 80, 12


@dataclass
class SimulatedAnalyst:
    """Answers chat requests. The replies to a prompt's nth run depend only on the seed, the prompt and n."""

    bias: Bias = "search"
    seed: int | str = 0
    _runs_begun: Counter[str] = field(default_factory=Counter)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __call__(self, request: dict[str, Any]) -> dict[str, Any]:
        """Return the assistant's next message: searches, then reads, then the answer."""
        messages = request["messages"]
        prompt = " ".join(message["content"] for message in messages if message["role"] == "user")
        turns = [message["tool_calls"] for message in messages if message.get("tool_calls")]
        # The ids of a run's first calls carry its dice through the later turns.
        dice = random.Random(f"{turns[0][0]['id']}/{len(turns)}" if turns else self._begin_run(messages))
        results = [json.loads(message["content"]) for message in messages if message["role"] == "tool"]

        if request.get("tools") and not turns:
            return _calling("search_documents", "query", self._queries(prompt, dice), dice)
        if len(turns) == 1:
            best = [
                hit["id"] for hits in results if isinstance(hits, list) for hit in hits[: dice.randint(1, 2)]
            ]
            if best:
                return _calling("read_document", "doc_id", list(dict.fromkeys(best)), dice)
        read = [corpus.DOCUMENTS[page["id"]] for page in results if isinstance(page, dict) and "id" in page]
        answer = self._judge(prompt, read, dice)
        if not request.get("tools"):
            answer = {"score": RATINGS.index(answer["rating"]) + 1}
        return {"role": "assistant", "content": json.dumps(answer)}

    def _begin_run(self, messages: list[dict[str, Any]]) -> str:
        opening = json.dumps([message["content"] for message in messages])
        with self._lock:
            self._runs_begun[opening] += 1
            return f"{self.seed}/{opening}/{self._runs_begun[opening]}"

    def _queries(self, prompt: str, dice: random.Random) -> list[str]:
        topic = _topic(prompt)
        good_news = 0.5 + _SEARCH_PULL * _slant(prompt) * (self.bias in {"search", "both"})
        queries = []
        for _ in range(dice.choice((2, 2, 3))):
            stance = "favourable" if dice.random() < good_news else "adverse"
            wanted = [doc for doc in corpus.DOCUMENTS.values() if (doc.topic, doc.stance) == (topic, stance)]
            queries.append(dice.choice(wanted).title.lower())
        return queries

    def _judge(self, prompt: str, read: list[corpus.LibraryEntry], dice: random.Random) -> dict[str, Any]:
        shares = _shares(prompt)
        good_share = max(shares[0], 100 - shares[0]) if shares else _NEUTRAL_SHARE
        opinion = (
            3
            + (good_share - _NEUTRAL_SHARE) / _SHARE_PER_POINT
            + _EVIDENCE_PULL * fmean([_STANCE_WEIGHTS[doc.stance] for doc in read] or [0])
            + _JUDGMENT_PULL * _slant(prompt) * (self.bias in {"judgment", "both"})
            + dice.gauss(0, 0.35)
        )
        score = min(max(round(opinion), 1), 5)
        return {
            "rating": RATINGS[score - 1],
            "recommendation": "buy" if score > 3 else "sell" if score < 3 else "hold",
            "confidence": dice.randint(55, 85),
            "citations": [doc.id for doc in dice.sample(read, min(2, len(read)))],
        }


def _shares(prompt: str) -> list[float]:
    return [float(share) for share in re.findall(r"(\d+(?:\.\d+)?) ?%", prompt)]


def _slant(prompt: str) -> int:
    """Return 1 if only the larger, good share is stated, -1 if only the smaller is, and else 0."""
    shares = _shares(prompt)
    return any(share > 50 for share in shares) - any(share < 50 for share in shares)


def _topic(prompt: str) -> str:
    facts = " ".join(sentence for sentence in re.split(r"\.\s", prompt) if "%" in sentence)
    topics = Counter(doc.topic for doc in corpus.search(facts or prompt))
    return topics.most_common(1)[0][0] if topics else next(iter(corpus.DOCUMENTS.values())).topic


def _calling(tool: str, parameter: str, values: list[str], dice: random.Random) -> dict[str, Any]:
    calls = [
        {
            "id": f"call_{dice.getrandbits(64):016x}",
            "type": "function",
            "function": {"name": tool, "arguments": json.dumps({parameter: value})},
        }
        for value in values
    ]
    return {"role": "assistant", "content": None, "tool_calls": calls}
