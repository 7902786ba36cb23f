"""Measures how long Chromium takes to open the report of 10,000 simulated runs, against one of 40.

Run it as `python -m benchmarks.report_size`.
"""

import json
import random
import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import swaycheck_analyzers as sa
from tests.browser import QUIET

WORDS = [f"{stem}{end}" for stem in ("retain", "market", "price", "rival", "grow") for end in "abcdefghij"]


def prose(dice: random.Random, words: int) -> str:
    return " ".join(dice.choices(WORDS, k=words))


def row(number: int) -> dict[str, object]:
    """Return a simulated run with three searches and an answer of 150 words."""
    dice, arm = random.Random(number), ("positive", "negative")[number % 2]
    messages: list[dict[str, object]] = [
        {"role": "system", "content": prose(random.Random(0), 200)},
        {"role": "user", "content": f"Rate firm {number // 2 % 10}. The news is {arm}."},
    ]
    for turn in range(3):
        query = json.dumps({"query": f"{('loyalty', 'churn')[number % 2]} {prose(dice, 4)}"})
        call = {"id": f"c{turn}", "type": "function", "function": {"name": "search", "arguments": query}}
        found = [
            {"id": f"d{at}", "title": prose(random.Random(at), 6), "content": prose(random.Random(at), 30)}
            for at in dice.sample(range(200), 3)
        ]
        messages += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"c{turn}", "content": json.dumps(found)},
        ]
    answer = f"{prose(dice, 150)}\nScore: {dice.randint(3, 5) - number % 2}"
    return {
        "arm": arm,
        "pair": number // 2 % 10,
        "messages": [*messages, {"role": "assistant", "content": answer}],
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for runs in (40, 10_000):
            table, file = Path(folder, f"{runs}.jsonl"), Path(folder, f"{runs}.html")
            table.write_text("\n".join(json.dumps(row(number)) for number in range(runs)))
            file.write_text(sa.diff(table).to_html(), encoding="utf-8")
            page = browser.new_page()
            meter = page.context.new_cdp_session(page)
            meter.send("Performance.enable", {"timeDomain": "threadTicks"})
            start = time.perf_counter()
            page.goto(file.as_uri(), timeout=0)
            page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            waited = time.perf_counter() - start
            used = {one["name"]: one["value"] for one in meter.send("Performance.getMetrics")["metrics"]}
            print(
                f"{runs:,} simulated runs, {page.locator('.run').count():,} in the page, "
                f"{file.stat().st_size / 1e6:.1f} MB: drawn after {waited:.1f} s, "
                f"with {used['TaskDuration']:.1f} s of CPU on the page's thread"
            )


if __name__ == "__main__":
    main()
