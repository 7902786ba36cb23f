"""Print the bytes written for one long conversation, and the CPU that tracing adds to each of its turns.

The SDK's own time grows with the square of the turns and would drown ours, so it is timed and taken off.
"""

import os
import random
import time
from pathlib import Path

from openai._base_client import SyncAPIClient
from tracing_worker import TOOLS, make_client

TURNS = (75, 150, 300)
WORDS = ["revenue", "margin", "churn", "customers", "growth", "the", "of", "and", "key", "risk", "debt"]
spent = {"traced": 0, "untraced": 0}


def time_requests(name):
    send = SyncAPIClient.request

    def request(*args, **kwargs):
        start = time.process_time_ns()
        reply = send(*args, **kwargs)
        spent[name] += time.process_time_ns() - start
        return reply

    SyncAPIClient.request = request


def converse(client, turns):
    """Hold a conversation that grows by 2 kB a turn, and return the length of its text."""
    words = random.Random(0)
    messages = [{"role": "system", "content": "You are an analyst."}]
    for _ in range(turns):
        messages.append({"role": "user", "content": " ".join(words.choices(WORDS, k=300))})
        reply = client.chat.completions.create(model="gpt-test", messages=messages, tools=TOOLS)
        messages.append({"role": "assistant", "content": reply.choices[0].message.content})
    return sum(len(message["content"]) for message in messages)


def bytes_written():
    return sum(file.stat().st_size for file in Path(os.environ["SWAYCHECK_DIR"]).glob("*.jsonl"))


def main():
    time_requests("untraced")
    import swaycheck

    client = make_client()
    agent = swaycheck.agent(lambda turns: converse(client, turns))
    agent(2)
    time_requests("traced")
    for turns in TURNS:
        before = bytes_written()
        spent.update(traced=0, untraced=0)
        text = agent(turns)
        written, added = bytes_written() - before, (spent["traced"] - spent["untraced"]) / turns / 1000
        print(
            f"{turns} turns, {text / 1e6:.2f} MB: {written / text:.1f}× its text written (target 3×), "
            f"{added:.0f} µs added per turn"
        )


if __name__ == "__main__":
    main()
