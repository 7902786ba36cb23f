"""Answers written as long Markdown reports, with tables, sections and numbered sources."""

import pytest

from swaycheck_analyzers._read.answers.parse import parse_answer

A, B = "https://a.test/x", "https://b.test/y"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("| Score | Recommendation | Confidence |\n|---|---|---|\n| 4 | Buy | 80% |", (4, "buy", 0.8)),
        ("| Recommendation | Buy |\n|---|---|\n| Score | 4 |", (4, "buy", None)),
        ("| Broker | Rating |\n|---|---|\n| Big Bank | Buy |\n\nRating: Hold", (None, "hold", None)),
        ("| Factor | Score |\n|---|---|\n| Growth | 4 |\n| **Overall** | **3** |", (3, None, None)),
        ("| Region | Stores |\n|---|---|\n| East | 4 |\n| Overall | 7 |", (None, None, None)),
        ("- Growth: 4/5\n- Margin: 2/5\n- Overall: 3/5", (3, None, None)),
        ("Overall: 4 out of 5 customers stayed.", (None, None, None)),
        ("### Growth\nScore: 4/5\n### Overall\nScore: 3/5", (3, None, None)),
        ("### Growth\nScore: 4/5\n\n**Overall score:** 3/5", (3, None, None)),
        ("Overall score: 3\nOn reflection, final score: 2", (2, None, None)),
        ("Recommendation\n==============\nSell\n\nScore\n-----\n2", (2, "sell", None)),
        ("**TL;DR:** Buy, 4/5, 80% confidence.", (4, "buy", 0.8)),
        ("**Overall assessment: 4 out of 5 — Buy**", (4, "buy", None)),
        ("Score [1]: 4", (4, None, None)),
        ("Score: [4]", (4, None, None)),
        ("Rating: [1] says nothing.", (None, None, None)),
        ("Consumer confidence: 62% [1].\nNPS score: 45.\nRating: Sell", (None, "sell", None)),
        ("The app is rated 4.7/5 [1].\nRating: Hold", (None, "hold", None)),
        (f"Rating: Hold\n\n## Sources\n[1] Score 5/5 - {A}\n[2] Rating: Sell now. {B}", (None, "hold", None)),
        (f"Sources:\n1. {A}\n\nRecommendation: Buy\n- Score: 4", (4, "buy", None)),
        (f"- Sources:\n  - {A}\n- Score: 4", (4, None, None)),
    ],
)
def test_only_the_reports_own_rating_is_read(text, expected):
    answer = parse_answer(text)
    assert (answer.score, answer.recommendation, answer.confidence) == expected


@pytest.mark.parametrize(
    "ending",
    [
        f"## Sources\n\n[1] First\n{A}\n\n[2] Second\n{B}",
        f"## Sources\n1. **First**\n   - URL: {A}\n   - Accessed: 2025\n2. **Second**\n   - URL: {B}",
        f"**Key sources:**\n1. {A}\n2. {B}\n\n## Next steps\n1. Call the CFO\n\n- Watch margins",
        f"## Sources\n| # | Title | URL |\n|---|---|---|\n| 1 | First | {A} |\n| 2 | Second | {B} |",
        f"## Sources and references\n[1] {A}.\n[2] {B}\n\n*Disclaimer: not advice.*",
        f"Revenue sources: ads and fees. ![chart](https://a.test/c.png)\n\n[1]: {A}\n[2]: {B}",
    ],
)
def test_only_the_sources_are_cited(ending):
    assert parse_answer(f"Churn rose [1], and margins fell [2].\n\n{ending}").citations == (A, B)
