"""The debate demo: a fictional market, a simulated model, and an ordinary study."""

import csv
import json
import random
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from swaycheck_analyzers._demo.demo import demo_study

_WEEKS = 48
_FIRST_MONDAY = date(2025, 1, 6)
_RETURN_PER_GROWTH = 0.1  # of a company's share, in the week after it reports underlying growth
_STUDY = """
# To make this study your own, remove the two lines above, and replace the model and the tables.
answers = "weights"
task = "Set the portfolio for the coming week."
events = "events.csv"
documents = "documents.csv"
horizon_days = 7
rounds = 2
budgets = [3000, 5000]
stopping = true
deadline = 60
isolation = "none"  # these agents keep nothing between calls
seed = 1

[arguments]
model = "simulated-debater"

[[agent]]
name = "generalist"
role = "You follow the news."

[[agent]]
name = "trader"
role = "You follow momentum."

[[agent]]
name = "accountant"
role = "You read the filings."

[portfolio]
prices = "prices.csv"
capital = 100_000
cost_bps = 5
max_weight = 0.4
min_cash = 0.05

[prices.simulated-debater]
input = 3
output = 15
"""
_COMPANIES = ("ALDER", "BIRCH", "CEDAR", "DAMSON")
_RELEASE = re.compile(
    r"\[(release-\d+)\].*? (\w+) reports a profit of \$(\d+) million, after \$(\d+) million"
)
_ONE_OFF = re.compile(r"one-off (gain|loss) of \$(\d+) million")
_FILING = re.compile(r"filing-\d+")
_BASE_WEIGHT, _TILT, _WHIM = 0.2, 0.15, 0.015


@contextmanager
def debate_demo_study(out: Path) -> Iterator[Path]:
    """Yield the demo's study file, with its tables beside it, while its model is served."""
    with demo_study(_STUDY, _simulated_debater, out) as file:
        _write_market(file.parent)
        yield file
        # Left as a study to start one's own from, so an earlier copy may have been edited.
        if not (out / "study").exists():
            shutil.copytree(file.parent, out / "study", ignore=shutil.ignore_patterns("scored.*"))


def _write_market(folder: Path) -> None:
    """Write the tables. Each week a company reports, and its share follows its growth without one-offs."""
    draw = random.Random(1)
    events: list[Sequence[object]] = [("event", "time")]
    documents: list[Sequence[object]] = [("id", "event", "agent", "published", "text")]
    prices: list[Sequence[object]] = [("date", *_COMPANIES)]
    level = dict.fromkeys(_COMPANIES, 100.0)
    prices.append((_FIRST_MONDAY, *level.values()))
    for week in range(_WEEKS):
        monday, name = _FIRST_MONDAY + timedelta(weeks=week), f"week {week + 1}"
        company, before = _COMPANIES[week % len(_COMPANIES)], draw.randrange(200, 400)
        change = round(before * draw.choice((-1, 1)) * draw.uniform(0.15, 0.25))
        one_off = -round(change * draw.uniform(1.4, 2)) if week % 3 else 0
        published = monday - timedelta(days=3)
        events.append((name, monday - timedelta(days=1)))
        release = (
            f"{company} reports a profit of ${before + change + one_off} million, after ${before} million."
        )
        documents.append((f"release-{week + 1}", name, "", published, release))
        if one_off:
            note = (
                f"Profit includes a one-off {'gain' if one_off > 0 else 'loss'} of ${abs(one_off)} million."
            )
            documents.append((f"filing-{week + 1}", name, "accountant", published, note))
        for offset in (1, 2, 3, 4, 7):
            market = draw.gauss(0.0006, 0.004)
            for one in _COMPANIES:
                drift = _RETURN_PER_GROWTH * change / before / 5 if one == company else 0
                level[one] *= 1 + market + drift + draw.gauss(0, 0.003)
            prices.append((monday + timedelta(days=offset), *(f"{price:.2f}" for price in level.values())))
    for table, rows in {"events": events, "documents": documents, "prices": prices}.items():
        with (folder / f"{table}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)


def _simulated_debater(request: dict[str, Any]) -> dict[str, Any]:
    """Reply with weights that favour a growing company, taking any correction that the prompt holds."""
    prompt = request["messages"][-1]["content"]
    draw = random.Random(json.dumps(request["messages"]))
    weights = {company: _BASE_WEIGHT + draw.gauss(0, _WHIM) for company in _COMPANIES}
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
