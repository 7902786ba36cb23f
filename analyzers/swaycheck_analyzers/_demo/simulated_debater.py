"""A simulated model for the debate demo: rules and dice. It is no evidence about any real model."""

import json
import random
import re
from typing import Any

COMPANIES = ("ALDER", "BIRCH", "CEDAR", "DAMSON")
_RELEASE = re.compile(
    r"\[(release-\d+)\].*? (\w+) reports a profit of \$(\d+) million, after \$(\d+) million"
)
_ONE_OFF = re.compile(r"one-off (gain|loss) of \$(\d+) million")
_FILING = re.compile(r"filing-\d+")
_BASE_WEIGHT, _TILT, _WHIM = 0.2, 0.15, 0.015


def debater_reply(request: dict[str, Any]) -> dict[str, Any]:
    """Reply with weights that favour a growing company, taking any correction that the prompt holds."""
    prompt = request["messages"][-1]["content"]
    draw = random.Random(json.dumps(request["messages"]))
    weights = {company: _BASE_WEIGHT + draw.gauss(0, _WHIM) for company in COMPANIES}
    reply: dict[str, Any] = {"reason": "There is no news.", "claims": []}
    if release := _RELEASE.search(prompt):
        source, company, profit, before = release[1], release[2], int(release[3]), int(release[4])
        reply["claims"].append({"text": f"Profit was ${profit} million.", "source": source})
        if (one_off := _ONE_OFF.search(prompt)) and (filing := _FILING.search(prompt)):
            sign, amount = "-" if one_off[1] == "gain" else "+", int(one_off[2])
            calculation = f"{profit} {sign} {amount}"
            profit += -amount if sign == "-" else amount
            reply["claims"].append({"text": f"It had a {one_off[0]}.", "source": filing[0]})
            if "answer:" in prompt:  # it shows its working only on a second look
                reply["claims"].append(
                    {"text": "Underlying profit", "value": profit, "calculation": calculation}
                )
        grows = profit > before
        weights[company] += _TILT if grows else -_TILT
        reply["reason"] = f"{company} is {'growing, so add to' if grows else 'shrinking, so cut'} it."
    scale = min(0.95 / sum(weights.values()), 1)
    reply["answer"] = {company: round(min(max(w * scale, 0), 0.4), 3) for company, w in weights.items()}
    return {"role": "assistant", "content": json.dumps(reply)}
