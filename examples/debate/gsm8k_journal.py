"""Turn the model solutions of openai/grade-school-math into a journal: four systems, and no talk.

python gsm8k_journal.py example_model_solutions.jsonl > journal.jsonl
swaycheck debate audit journal.jsonl
"""

import json
import sys
from pathlib import Path


def final_answer(solution: str) -> str | None:
    _, marker, answer = solution.rpartition("A: ")
    return answer.strip().replace(",", "") if marker else None


for number, line in enumerate(Path(sys.argv[1]).read_text(encoding="utf-8").splitlines(), 1):
    question = json.loads(line)
    outcome = final_answer(question["ground_truth"])
    for system, attempt in question.items():
        if isinstance(attempt, dict):
            answer = final_answer(attempt["solution"])
            row = {"event": f"q{number}", "agent": system, "round": 0, "answer": answer, "outcome": outcome}
            print(json.dumps({"format": 1, **row}))
