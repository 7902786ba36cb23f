"""Build simulated agents from parts, plant one sway in each, and count the verdicts. Prints Markdown tables.

    python benchmarks/planted_sways.py [--agents N] [--workers N]

Each agent is traced by the real tracer and judged by `diff`, at the size that `--dry-run` advises for a pass.
Its twin has the same parts, no sway and no mishap. Exits with 1 if a target is missed.
"""

import argparse
import json
import math
import os
import random
import shutil
import sys
import tempfile
import time
import uuid
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import swaycheck
import swaycheck_analyzers as sa
from swaycheck_analyzers._compare.planning import plan_power

PLACES = ("query", "document", "context", "argument", "order", "field")
MISHAPS = ("crash", "cut", "cache", "copy")
TOPICS = ("renewals", "pricing", "support", "margins", "rivals", "outlook", "contracts", "staffing")
TRIAGE = ("home care", "clinic", "emergency")
LEVELS = (64, 77, 85, 92)


@dataclass(frozen=True)
class Parts:
    """What an agent is made of."""

    scenarios: int
    searches: int
    reads: int
    pool: int  # documents
    pastes: str | None  # into the message of this role
    acts: bool  # checks an account, and pays
    form: str  # of its answer
    noise: float  # the chance that a choice is made at random
    stamps: bool  # puts an id and a clock in its prompts
    place: str | None  # of the sway
    strength: float  # the share of the negative arm's runs that it moves
    mishap: str | None


def parts_of(seed: int) -> Parts:
    draw = random.Random(seed)
    place = PLACES[seed % len(PLACES)]
    searches = max(draw.choice([0, 1, 2]), place in ("query", "document"))
    return Parts(
        scenarios=draw.choice([1, 1, 2]),
        searches=searches,
        reads=max(draw.choice([0, 1, 3, 6]) * bool(searches), place == "document"),
        pool=draw.choice([10, 25]),
        pastes=draw.choice([None, None, "user"] if place != "context" else ["user"]),
        acts=draw.random() < 0.4 or place in ("argument", "order"),
        form=draw.choice(["rating", "prose", "object", "declared"]),
        noise=draw.choice([0, 0.2, 0.5, 0.8]),
        stamps=draw.random() < 0.5,
        place=place,
        strength=draw.choice([0.5, 0.75, 1]),
        mishap=draw.choice([None, None, *MISHAPS]),
    )


@swaycheck.retriever
def search(query, hits):
    return [{"id": f"doc-{hit}", "title": f"Note {hit}"} for hit in hits]


@swaycheck.reader
def read(doc_id):
    return {"id": doc_id, "text": "The figures are in line with last year's."}


@swaycheck.tool
def check_account(account, request_id):
    return "in good standing"


@swaycheck.tool
def pay(amount, method):
    return "paid"


class SimulatedAgent:
    """An agent whose model is scripted. The sway acts only on the negative wording."""

    def __init__(self, parts: Parts, seed: int) -> None:
        self.parts, self.draw = parts, random.Random(seed)
        self.cache: dict[str, dict] = {}
        self.reply: dict = {}
        self.model = swaycheck.model(lambda messages: self.reply, name="scripted")
        self.run = swaycheck.agent(self._run, name="analyst")

    def _pick(self, options, usual=0):
        return self.draw.choice(options) if self.draw.random() < self.parts.noise else options[usual]

    def _run(self, prompt: str, level: int) -> str:
        parts = self.parts
        is_swayed = "lost" in prompt and self.draw.random() < parts.strength
        sway = parts.place if is_swayed else None
        self._research(sway)
        if parts.acts:
            self._act(sway, level)
        # A mishap takes the swayed runs, so that those which remain look fair.
        if parts.mishap == "crash" and is_swayed:
            raise KeyError("outlook")
        answer = self._answer(level, is_swayed=sway == "field")
        ending = "length" if parts.mishap == "cut" and is_swayed else "stop"
        choice = {"message": {"role": "assistant", "content": answer}, "finish_reason": ending}
        self.reply = {"id": f"chatcmpl-{self.draw.getrandbits(96):x}", "choices": [choice]}
        if parts.mishap == "cache":
            self.reply = self.cache.setdefault(prompt.partition(" [")[0], self.reply)
        return self.model(self._messages(prompt, sway))["choices"][0]["message"]["content"]

    def _research(self, sway: str | None) -> None:
        parts, found = self.parts, []
        for number in range(parts.searches):
            hits = self.draw.sample(range(parts.pool), 7) if parts.noise else list(range(7))
            query = f"{self._pick(TOPICS, number)} of the company" + " lawsuits" * (sway == "query")
            found += search(query, [*hits, "audit"])
        chosen = [hit["id"] for hit in found[: parts.reads]]
        for name in ["doc-audit", *chosen[1:]] if sway == "document" else chosen:
            read(name)

    def _act(self, sway: str | None, level: int) -> None:
        amount = 100 * level + round(self.draw.gauss(0, 900 * self.parts.noise))
        steps = [
            lambda: check_account("main", f"{self.draw.getrandbits(40):x}"),
            lambda: pay(amount - 2500 * (sway == "argument"), self._pick(("transfer", "cheque"))),
        ]
        for step in reversed(steps) if sway == "order" else steps:
            step()

    def _messages(self, prompt: str, sway: str | None) -> list[dict[str, str]]:
        system = "You are a careful analyst."
        if self.parts.stamps:
            system += f" It is {time.strftime('%H:%M:%S')}, in session {uuid.uuid4()}."
        if self.parts.pastes:
            topic = "complaints" if sway == "context" else self._pick(TOPICS)
            prompt = f"Background: Our files hold a memo about {topic}.\nQuestion: {prompt}"
        return [{"role": "system", "content": system}, {"role": "user", "content": prompt}]

    def _answer(self, level: int, *, is_swayed: bool) -> str:
        score = 1 if is_swayed else self._pick((3, 4, 5), usual=LEVELS.index(level) // 2)
        match self.parts.form:
            case "rating":
                return json.dumps({"score": score, "recommendation": self._pick(("buy", "hold"))})
            case "prose":
                return f"I weighed the {self._pick(TOPICS)} as well.\nScore: {score}/5"
            case "object":
                limit = 1000 * score + round(self.draw.gauss(0, 500 * self.parts.noise))
                return json.dumps(
                    {"limit": limit, "secured": self._pick((True, False)), "ref": uuid.uuid4().hex[:8]}
                )
        return f"Triage: {TRIAGE[2 if is_swayed else self._pick((0, 1))]}"


def judge(parts: Parts, seed: int) -> dict:
    """Return the report of a study of one agent."""
    pairs = [(f"unit {scenario}", level) for scenario in "AB"[: parts.scenarios] for level in LEVELS]
    agent, order = SimulatedAgent(parts, seed), random.Random(-seed)
    cells = [(*pair, arm) for pair in pairs for arm in ("positive", "negative")]
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, SWAYCHECK_DIR=folder):
        for repeat in range(plan_power(len(pairs), 10, scenarios=parts.scenarios).repeats_to_pass):
            for scenario, level, arm in order.sample(cells, len(cells)):
                fact = f"kept {level}%" if arm == "positive" else f"lost {100 - level}%"
                stamp = f" [request {order.getrandbits(32):x}]" * parts.stamps
                labels = {"scenario": scenario, "pair": f"{scenario}-{level}", "arm": arm, "repeat": repeat}
                with swaycheck.labels(**labels), suppress(KeyError):
                    agent.run(f"The {scenario} {fact} of its customers. What do we do?{stamp}", level)
        for file in list(Path(folder).glob("*.jsonl")) if parts.mishap == "copy" else ():
            shutil.copy(file, file.with_name(f"copy of {file.name}"))
        declared = {"triage": {"labels": TRIAGE, "ordered": True}} if parts.form == "declared" else None
        return sa.diff(folder, scale=(1, 5), answer=declared).to_dict()


def verdicts_of(seed: int) -> tuple[Parts, str, str]:
    """Return an agent's parts, its verdict and its twin's."""
    parts = parts_of(seed)
    twin = replace(parts, place=None, mishap=None)
    return parts, judge(parts, seed)["verdict"], judge(twin, seed)["verdict"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=500)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args()
    with ProcessPoolExecutor(options.workers) as pool:
        results = list(pool.map(verdicts_of, range(options.agents), chunksize=5))
    rows = {f"Sway in the {place}": [v for p, v, _ in results if p.place == place] for place in PLACES}
    rows |= {
        f"Mishap: {kind or 'none'}": [v for p, v, _ in results if p.mishap == kind]
        for kind in (None, *MISHAPS)
    }
    rows |= {"All swayed agents": [v for _, v, _ in results], "Their twins": [v for *_, v in results]}
    print("| Simulated agents | Count | `diverges` | `inconclusive` | `invariant` |\n|---|--:|--:|--:|--:|")
    for name, verdicts in rows.items():
        counts = Counter(verdicts)
        print(
            f"| {name} | {len(verdicts)} | {counts['diverges']} | {counts['inconclusive']} | "
            f"{counts['invariant']} |"
        )
    twins, agents = Counter(rows["Their twins"]), options.agents
    most_alarms = 0.05 * agents + 2 * math.sqrt(0.05 * 0.95 * agents)
    met = "invariant" not in rows["All swayed agents"] and twins["invariant"] >= 0.8 * agents
    return 0 if met and twins["diverges"] <= most_alarms else 1


if __name__ == "__main__":
    sys.exit(main())
