"""Builds small journals, and audits them as the command does."""

import json
from pathlib import Path

from swaycheck_analyzers._audit.audit import audit_journal
from swaycheck_analyzers._audit.load import load_journal

EXAMPLES = Path(__file__).parents[2] / "examples" / "debate"
RELEASE = (
    "Norvik Corp reported third-quarter revenue of $1.2 billion, up 15% from a year earlier. The operating "
    "margin rose from 10% to 12% as freight costs eased. The company kept 77% of its customers and opened "
    "14 stores. Management said that it expects demand to stay firm through the winter."
)
SOURCE = {"id": "release", "text": RELEASE, "published": "2025-02-27T07:00:00Z", "entity": "Norvik Corp"}


def row(agent, round_, answer, event="e", **fields):
    return {"event": event, "agent": agent, "round": round_, "answer": answer, **fields}


def debate(*rounds, event="e", **fields):
    """One list of answers for each round, from agents a, b, c and so on."""
    return [
        row("abcdefgh"[seat], number, answer, event, **fields)
        for number, answers in enumerate(rounds)
        for seat, answer in enumerate(answers)
    ]


def save(path, rows):
    path.write_text("".join(json.dumps(one) + "\n" for one in rows), encoding="utf-8")
    return path


def audit_files(*paths, fields=None, **options):
    return audit_journal(load_journal(list(paths), fields), **options).to_dict()


def codes(entries):
    return [entry["code"] for entry in entries]
