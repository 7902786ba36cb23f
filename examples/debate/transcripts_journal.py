"""Turn a result file of lferreiraMD/slm_multiagent_debate into a journal.

The file maps each question to every agent's chat and the worked solution.

python transcripts_journal.py qwen06_5agents.json > journal.jsonl
swaycheck debate audit journal.jsonl
"""

import json
import re
import sys
from pathlib import Path


def final_answer(reply: str) -> float | None:
    """The number in the last box, or else the last number."""
    boxes = [box for box in re.findall(r"\\boxed\{([^}]*)", reply) if re.search(r"\d", box)]
    numbers = re.findall(r"-?\d+(?:\.\d+)?", (boxes[-1] if boxes else reply).replace(",", ""))
    return float(numbers[-1]) if numbers else None


debates = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
for number, (question, (chats, solution)) in enumerate(debates.items(), 1):
    for seat, chat in enumerate(chats, 1):
        replies = [message["content"] for message in chat if message["role"] == "assistant"]
        for round_, reply in enumerate(replies):
            row = {
                "format": 1,
                "event": f"q{number}",
                "agent": f"agent {seat}",
                "round": round_,
                "answer": final_answer(reply),
                "outcome": final_answer(solution.rpartition("####")[2]),
                "sources": [{"id": f"question {number}", "text": question}],
                "text": reply,
            }
            print(json.dumps(row))
