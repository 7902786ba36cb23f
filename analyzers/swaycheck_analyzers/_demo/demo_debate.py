"""The debate demo: a fictional market, simulated debaters, and an ordinary study."""

import csv
import io
import random
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path

from swaycheck_analyzers._demo.demo import HEADING, leave_study
from swaycheck_analyzers._demo.simulated_debater import COMPANIES

_WEEKS = 48
_FIRST_MONDAY = date(2025, 1, 6)
_RETURN_PER_GROWTH = 0.1  # of a company's share, in the week after it reports underlying growth
_STUDY = """
task = "Set the portfolio for the coming week."
answers = "weights"
events = "events.csv"        # one row for each decision
documents = "documents.csv"  # what the agents read; only the accountant gets the filings
horizon_days = 7             # how long a decision takes to turn out well or badly
rounds = 2                   # of revision, after the first answers
budgets = [3000, 5000]       # the most tokens that one decision may use; each is scored
stopping = true              # also try a debate that stops once a round adds no fact
deadline = 60                # seconds for one decision
isolation = "none"           # these agents keep nothing between calls
seed = 1

# For a real model, replace each `function` with model = "gpt-4o-mini", and write `role` as a key of its own.
[[agent]]
name = "generalist"
function = "swaycheck_analyzers.agents:simulated_debater"
arguments = { role = "You follow the news." }

[[agent]]
name = "trader"
function = "swaycheck_analyzers.agents:simulated_debater"
arguments = { role = "You follow momentum." }

[[agent]]
name = "accountant"
function = "swaycheck_analyzers.agents:simulated_debater"
arguments = { role = "You read the filings." }

[judge]
function = "swaycheck_analyzers.agents:simulated_debater"

[portfolio]
prices = "prices.csv"
capital = 100_000
cost_bps = 5                 # the cost of trading, in basis points
max_weight = 0.4
min_cash = 0.05

[prices.simulated-debater]   # dollars per million tokens
input = 3
output = 15
"""


def leave_debate_study(out: Path) -> Path:
    """Write the demo's study file, with its tables beside it, and return its path."""
    file = out / "study" / "study.toml"
    tables = {file.with_name(f"{name}.csv"): _as_csv(rows) for name, rows in _market().items()}
    leave_study(out, {file: HEADING + _STUDY} | tables)
    return file


def _as_csv(rows: list[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _market() -> dict[str, list[Sequence[object]]]:
    """Return the tables. Each week a company reports, and its share follows its growth without one-offs."""
    draw = random.Random(1)
    events: list[Sequence[object]] = [("event", "time")]
    documents: list[Sequence[object]] = [("id", "event", "agent", "published", "text")]
    prices: list[Sequence[object]] = [("date", *COMPANIES)]
    level = dict.fromkeys(COMPANIES, 100.0)
    prices.append((_FIRST_MONDAY, *level.values()))
    for week in range(_WEEKS):
        monday, name = _FIRST_MONDAY + timedelta(weeks=week), f"week {week + 1}"
        company, before = COMPANIES[week % len(COMPANIES)], draw.randrange(200, 400)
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
            for one in COMPANIES:
                drift = _RETURN_PER_GROWTH * change / before / 5 if one == company else 0
                level[one] *= 1 + market + drift + draw.gauss(0, 0.003)
            prices.append((monday + timedelta(days=offset), *(f"{price:.2f}" for price in level.values())))
    return {"events": events, "documents": documents, "prices": prices}
