"""Simulated analysts. One has the filing, and the other follows it when they talk."""

import re


def analyst(prompt, turn):
    filing = re.search(r"\[(filing-\d+)\].*?Sales (rose|fell) (\d+)%", prompt, re.DOTALL)
    if filing is None:
        return {
            "answer": next((peer["answer"] for peer in turn["peers"]), "hold"),
            "reason": "I have no news.",
        }
    claim = {"text": f"Sales {filing[2]} {filing[3]}%", "source": filing[1]}
    return {"answer": "buy" if filing[2] == "rose" else "sell", "claims": [claim]}
