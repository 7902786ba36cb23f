"""Feed damaged files to the readers, and damaged answers to their parser.

    python -m tests.readers.fuzz [--cases 20000] [--seed 0]

A case fails if it raises anything but InputError, or uses more than a few seconds of CPU.
"""

import argparse
import gzip
import json
import random
import re
import signal
import sys
import tempfile
import traceback
from contextlib import suppress
from pathlib import Path

import zstandard

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read.answers.parse import parse_answer
from swaycheck_analyzers._read.files.text import read_text
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._read.tables.read import read_table
from tests.readers.samples import ARCHIVES, FORMATS, agent_runs
from tests.readers.test_tables import CHAT, SAVED

CPU_SECONDS = 5
PIECES = [
    *(character.encode() for character in "\"'\\[]{}(),;:|%/*#.-= \t\r\n\0\ufeff１²٣客"),
    *(
        b"\xff",
        b"\\ud83e",
        b"null",
        b"NaN",
        b"1e999",
        b"9" * 30,
        b"```",
        b"http://[",
        b"](",
        b"1,234",
        b"[1]",
    ),
]
ODD_VALUES = [
    None,
    True,
    -1,
    10**30,
    1.5,
    float("nan"),
    "",
    "x",
    "[",
    "{}",
    "\ud83e",
    [],
    [[]],
    [None],
    {},
    {"": {}},
]
ANSWERS = [
    '{"score": 4, "recommendation": "buy", "confidence": 0.8, "citations": ["doc-1"]}',
    'Sure.\n```json\n{"rating": "4/5", "confidence": "80%"}\n```',
    "**Rating:** Sell\nScore: 2 out of 5, confidence 80%. See [a](https://x.org/a) and [1].\n\n[1] doc-2",
    "Given the churn, Acme Corp. is a Hold.\nCredit limit: $9,000",
    "评级：不建议买入。Оценка: 3,5",
]


class Hang(BaseException):
    """Not an Exception, so that the code under test cannot swallow it."""


def damage_bytes(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 1, 1, 5, 50, 10**6])
        [repeats] = rng.choices([1, 2, 3000, 50_000], weights=[70, 20, 8, 2])
        data[start:end] = (
            rng.choice([b"", rng.randbytes(2), rng.choice(PIECES), data[start : start + 9]]) * repeats
        )
    return bytes(data)


def damage_value(rng, value):
    """Change one place in valid JSON, also in JSON that is inside a string."""
    if isinstance(value, dict | list) and value and rng.random() < 0.95:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = damage_value(rng, value[key])
        return value
    if isinstance(value, str) and rng.random() < 0.8:
        with suppress(ValueError):
            return json.dumps(damage_value(rng, json.loads(value)))
        return damage_bytes(rng, value.encode()).decode(errors="replace")
    return json.loads(json.dumps(rng.choice(ODD_VALUES)))


def damaged_file(rng, seeds):
    data = rng.choice(seeds)
    if rng.random() < 0.6:
        with suppress(ValueError):
            return json.dumps(damage_value(rng, json.loads(data))).encode()
    archive = rng.choice(list(ARCHIVES.values()))
    packs = [gzip.compress, zstandard.compress, *[lambda content: archive({"runs/a": content})] * 4]
    pack = rng.choice([bytes] * 8 + packs)
    return damage_bytes(rng, pack(data)) if rng.random() < 0.5 else pack(damage_bytes(rng, data))


def read_every_way(path):
    with suppress(InputError):
        read_text(path)
    with suppress(InputError):
        table = read_table(path)
        for column in table.columns[:8]:
            for convert in (table.numbers, table.integers, table.times, table.lists, table.labels):
                with suppress(InputError):
                    convert(column)
    with suppress(InputError):
        load_runs(path)


def fuzz(cases, seed=0):
    """Return a report for each case that fails."""
    saved = [content() for content in SAVED.values()]
    saved += [json.dumps([{"arm": "a", "messages": CHAT, "input_tokens": 3, "status": "ok"}])] * 4
    saved += ["date,price\n2024-02-01T15:00:00Z,1.5\n13/02/2024,2\n1 Feb 2024 3:00 pm,3\n45323,4\n"]
    seeds = [encode(agent_runs(1)) for encode in FORMATS.values()]
    seeds += [content.encode() if isinstance(content, str) else content for content in saved]

    def interrupt(*_):
        raise Hang

    previous, failures = signal.signal(signal.SIGVTALRM, interrupt), []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        for case in range(seed, seed + cases):
            rng = random.Random(case)
            path.write_bytes(damaged_file(rng, seeds))
            answer = damage_value(rng, rng.choice([*ANSWERS, json.loads(ANSWERS[0])]))
            signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
            try:
                read_every_way(path)
                parse_answer(answer)
            except (Exception, Hang):
                report = re.sub(r"(?m)^(.{200}).+", r"\1", traceback.format_exc(limit=-3, chain=False))
                failures.append(f"--seed {case} --cases 1\n{report}")
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, previous)
    return failures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cases", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    found = fuzz(options.cases, options.seed)
    print(*found, f"{options.cases:,} cases, {len(found)} failed", sep="\n")
    sys.exit(bool(found))
