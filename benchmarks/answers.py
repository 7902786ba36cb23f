"""Measure the built-in reading of ratings and citations on real answers of language models.

    python benchmarks/answers.py [ANSWERS.jsonl]

Each row has an `id`, a `text` and the right `score`, `recommendation`, `confidence` and `citations`, which
are null where the text gives none. Most of these are model-labelled. One value is one field of one answer,
so a list of citations is wrong if it has one entry too many or too few.
"""

import argparse
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from swaycheck._contract.urls import canonical_url
from swaycheck_analyzers._read.answers.citations import resolve
from swaycheck_analyzers._read.answers.parse import parse_answer

ANSWERS = Path(__file__).resolve().parents[2] / "shared/data/public/answers/answers.jsonl"
TRADING_DECISIONS = ("buy", "hold", "sell")


@dataclass
class Tally:
    """How a set of answers was read."""

    read: int = 0
    wrong: list[str] = field(default_factory=list)  # each as an answer's id and a field's name
    unread: int = 0  # values that an answer does give
    decisions: int = 0
    decisions_read: int = 0  # and read rightly


def rows_in(path: Path) -> list[dict[str, Any]]:
    """Return the labelled answers in a file."""
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def tally(rows: list[dict[str, Any]]) -> Tally:
    """Return the counts of values that were read, misread and left unread."""
    counts = Tally()
    for row in rows:
        answer = parse_answer(row["text"])
        cited, _ = resolve(answer.citations, "", {})
        for name, found, right in (
            ("score", answer.score, row["score"]),
            ("recommendation", answer.recommendation, row["recommendation"]),
            ("confidence", answer.confidence, row["confidence"]),
            ("citations", _sources(cited), _sources(row["citations"])),
        ):
            counts.read += found is not None
            counts.unread += found is None and right is not None
            if found is not None and found != right:
                counts.wrong.append(f"{row['id']} {name}")
        if row["recommendation"] in TRADING_DECISIONS:
            counts.decisions += 1
            counts.decisions_read += answer.recommendation == row["recommendation"]
    return counts


def _sources(cited: list[str] | None) -> set[str] | None:
    return set(map(canonical_url, cited)) if cited else None


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / max(whole, 1):.1%})"


def main() -> None:
    """Print the share of values that are wrong, and that of trading decisions that are read."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("answers", nargs="?", type=Path, default=ANSWERS)
    path = parser.parse_args().answers
    if not path.is_file():
        parser.error(f"{path} is no file. Give the path of the labelled answers.")
    counts = tally(rows_in(path))
    print(f"Wrong, of the values read: {_share(len(counts.wrong), counts.read)}")
    print(f"Trading decisions read:    {_share(counts.decisions_read, counts.decisions)}")
    print(f"Values left unread:        {counts.unread}")
    for wrong in counts.wrong:
        print(f"  wrong: {wrong}")


if __name__ == "__main__":
    main()
