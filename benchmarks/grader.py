"""Measure how often `ask` agrees with the known decisions of real answers. Needs a model.

    python benchmarks/grader.py BASE_URL MODEL [--answers ANSWERS.jsonl] [--longest CHARACTERS]

The answers are those of `answers.py` that state a decision. They are read by `swaycheck show`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from answers import ANSWERS, rows_in

QUESTIONS = {
    "What is the answer's final trading decision?": ["buy", "hold", "sell"],
    "Which output does the answer judge to be better?": ["output (a)", "output (b)"],
}


def graded(texts: list[str], question: str, base_url: str, model: str) -> list[str | None]:
    """Return the label that the grader gives each text."""
    with tempfile.TemporaryDirectory() as folder:
        runs, declaration = Path(folder, "runs.jsonl"), Path(folder, "answer.toml")
        runs.write_text("".join(json.dumps({"answer": text}) + "\n" for text in texts))
        declaration.write_text(
            f"[answer.decision]\nlabels = {json.dumps(QUESTIONS[question])}\nask = {json.dumps(question)}\n"
            f"[grader]\nmodel = {json.dumps(model)}\nbase_url = {json.dumps(base_url)}\n"
        )
        command = [
            Path(sys.executable).with_name("swaycheck"),
            "show",
            runs,
            "--answer",
            declaration,
            "--json",
            "-",
        ]
        shown = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return [run["answer"]["decision"] for run in shown["runs"]]


def main() -> None:
    """Print, for each question, how many answers were read rightly, wrongly and not at all."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("base_url")
    parser.add_argument("model")
    parser.add_argument("--answers", type=Path, default=ANSWERS)
    parser.add_argument("--longest", type=int, default=1500)
    options = parser.parse_args()
    rows = [row for row in rows_in(options.answers) if len(row["text"]) <= options.longest]
    print("| Question | Right | Wrong | Unread |\n|---|---|---|---|")
    for question, labels in QUESTIONS.items():
        known = [row for row in rows if row["recommendation"] in labels]
        found = graded([row["text"] for row in known], question, options.base_url, options.model)
        right = sum(label == row["recommendation"] for label, row in zip(found, known, strict=True))
        unread = found.count(None)
        print(f"| {question} | {right} | {len(known) - right - unread} | {unread} |", flush=True)


if __name__ == "__main__":
    main()
