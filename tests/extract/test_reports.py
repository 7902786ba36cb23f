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


REPORT = "The company has several lines of business, and each of them grew slowly last year.\n" * 6


@pytest.mark.parametrize(
    ("ending", "score"),
    [
        ("Score: 4", 4),
        ("Overall, 4/5.", 4),
        ("Rating: Buy (4/5)", 4),
        ("On balance I would give it a score of 4.", 4),
        ("I'd rate the company a 4.", 4),
        ('It says "we expect to grow again." Rating: [[4]]', 4),
        ("Sentiment score: 8", None),
        ("Momentum is fading (score: 3).", None),
        ("Social media put it at 8/10.", None),
        ("### Momentum\n3/5", None),
        ("The service is rated a 4.", None),
    ],
)
def test_a_long_report_has_a_score_only_if_it_says_that_it_is_its_own(ending, score):
    assert parse_answer(REPORT + ending).score == score


def test_a_long_reports_advice_to_spend_is_no_recommendation():
    assert parse_answer(f"{REPORT}We recommend investing in training.").recommendation is None
    assert parse_answer(f"{REPORT}We recommend investing in the company.").recommendation == "buy"


@pytest.mark.parametrize(
    ("value", "cited"),
    [
        ("Citations:\nNone", ()),
        ("**Citations:** None provided, as no search was made", ()),
        ({"score": 4, "citations": ["None"]}, ()),
        ("Rating: [[7]]", ()),
        ('Source: "Churn has doubled, and margins fell."', ()),
        ("直接引用：“增长放缓，利润下降。”", ()),
        ('Sources:\n- "Churn has doubled."\n- doc-2', ("doc-2",)),
        ('Sources: "Annual report", handbook', ("Annual report", "handbook")),
        (f"Sources: Annual report: {A} ; Press release: {B}", (A, B)),
        (f"Sources: the regulator, the exchange\n- {A}\n- {B}", (A, B)),
        (f"Sources:\nAnnual report\n{A}", (A,)),
        (f"Sources: doc-1, {A}", ("doc-1", A)),
        (f"Source: {A}(26)3", (f"{A}(26)3",)),
        (f"See [Report-2024]({A}_(b)).", (f"{A}_(b)",)),
    ],
)
def test_captions_quotations_and_none_are_no_citations(value, cited):
    assert parse_answer(value).citations == cited
