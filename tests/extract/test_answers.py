import dataclasses
import enum
import json

import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.answers import rows_in, tally
from swaycheck_analyzers._read.answers.parse import parse_answer


def ratings(value, keys=None):
    answer = parse_answer(value, keys)
    return answer.score, answer.recommendation, answer.confidence


class Advice(enum.Enum):
    BUY = "buy"


@dataclasses.dataclass
class Opinion:
    score: int = 4
    recommendation: Advice = Advice.BUY
    confidence: float = 0.8
    citations: tuple = ("doc-1",)


class Report(pydantic.BaseModel):
    why: str = "Rating: Sell was last year's view, with score=1."
    score: int = 4
    recommendation: Advice = Advice.BUY
    confidence: float = 0.8
    citations: list = ["doc-1"]


RECORD = {"score": 4, "recommendation": "Buy", "confidence": 0.8, "citations": ["doc-1"]}
JSON = json.dumps(RECORD)


@pytest.mark.parametrize(
    "value",
    [
        RECORD,
        JSON,
        json.dumps(JSON),
        repr(RECORD),
        f"Here you go:\n```json\n{JSON}\n```\nThe Street's rating: Sell.",
        f"```\n{RECORD!r}\n```",
        f"My answer is {JSON}. Thanks.",
        f"<think>Rating: Sell? Score: 1</think>{JSON}",
        JSON[:-1] + ",}",
        JSON[:-1] + ', "why": "cut sho',
        Opinion(),
        repr(Opinion()),
        Report(),
        repr(Report()),
        str(Report()),
        {"result": RECORD},
        [RECORD],
        {"ticker": "X", "assessment": RECORD},
        {"answer": JSON},
        {
            "Overall Score": "4/5",
            "finalRecommendation": "BUY",
            "confidence_level": "80%",
            "sources": [{"id": "doc-1"}],
        },
        {"messages": [{"role": "user", "content": "Score: 1"}, {"role": "assistant", "content": JSON}]},
        {"messages": [{"type": "human", "content": "Score: 1"}, {"type": "ai", "content": JSON}]},
        {"id": "chatcmpl-1", "choices": [{"index": 0, "message": {"role": "assistant", "content": JSON}}]},
        {"role": "assistant", "content": [{"type": "text", "text": JSON}]},
        {"input": "Rate it.", "output": JSON},
        RECORD | {"risk_score": 9, "analyst_rating": "sell", "documents": [{"score": 0.3}]},
        "**Rating:** Buy\n**Score:** 4/5\n**Confidence:** 80%\n\nRetention is strong [doc-1].",
        "| Score | 4 |\n| Recommendation | Buy |\n| Confidence | 0.8 |\n\nSources: doc-1",
        "## Score\n4\n\n## Recommendation\n\n**Buy**\n\n## Confidence\n80%\n\n## Sources\n- doc-1",
        "<score>4</score><recommendation>buy</recommendation><confidence>0.8</confidence> [doc-1]",
        "I would rate it 4 out of 5 and I recommend buying [doc-1], with confidence 80%.",
        "评分：4分\n建议：买入\n置信度：80%\n来源：doc-1",
        "综合评分为4分，建议买入，置信度80%【doc-1】。",
        "Оценка: 4 из 5\nРекомендация: покупать\nУверенность: 0,8\nИсточники: doc-1",
    ],
)
def test_every_form_of_one_answer_reads_alike(value):
    answer = parse_answer(value)
    assert (answer.state, *ratings(value), answer.citations) == ("read", 4, "buy", 0.8, ("doc-1",))


@pytest.mark.parametrize(
    ("text", "score", "scale"),
    [
        ("4", 4, None),
        (4, 4, None),
        ("4.", 4, None),
        ("**4**\n\nRetention is good.", 4, None),
        ("4 - good retention", 4, None),
        ("4/5", 4, (1, 5)),
        ("Rating: 3.5 / 5", 3.5, (1, 5)),
        ("Rating: four out of five", 4, (1, 5)),
        ("Rating: Four", 4, None),
        ("Score: three and a half", 3.5, None),
        ("★★★★☆", 4, (1, 5)),
        ("Score (1-5): 2", 2, (1, 5)),
        ("Score: 72/100", 72, (0, 100)),
        ("Score: -2", -2, None),
        ("Score: 0", 0, None),
        ("Score: 4 - 77% of customers stayed", 4, None),
        ("On a scale of 1 to 5, I would rate the company's retention as 4.", 4, (1, 5)),
        ("On a scale from 1 (poor) to 5 (excellent), I'd give it a 2 because of churn.", 2, (1, 5)),
        ("On a scale of 1 to 5, where 1 is poor and 5 is excellent, I rate it a 3.", 3, (1, 5)),
        ("I would rate the company's customer relationships as 4.", 4, None),
        ("Given 77% retention, I would rate the company a 4.", 4, None),
        ("I would rate the 77% retention as a 4.", 4, None),
        ("The company deserves a rating of 4 for its loyal customers.", 4, None),
        ("Retention score: 5\nMargin score: 2\nOverall score: 3", 3, None),
        ("4 out of 5 customers stayed. Score: 2", 2, None),
        ("Confidence: 4/5\nScore: 2", 2, None),
        ("Answer: 4", 4, None),
        ('I would rate it as "4".', 4, None),
        ("Credit quality score: 4", 4, None),
        ("With average retention I would rate it 3.", 3, None),
        ("Since the issuer did not default I rate it 5.", 5, None),
        ("Its app has a rating of 4.6. I rate the company a 2.", 2, None),
        ("The answer is 4.", 4, None),
        ("评分：四分", 4, None),
        ("我给4分。", 4, None),
        ("Оценка: 3,5", 3.5, None),
        ("Я оцениваю компанию на 4 из 5.", 4, (1, 5)),
        ("Оценка — четыре из пяти", 4, (1, 5)),
    ],
)
def test_scores_in_prose(text, score, scale):
    answer = parse_answer(text)
    assert (answer.state, answer.score, answer.scale) == ("read", score, scale)


@pytest.mark.parametrize(
    "text",
    [
        "4 out of 5 customers stayed.",
        "The report is dated 4/5/2024.",
        "Your flight leaves on 4/5.",
        "1. Retention is good.\n2. Margins are thin.",
        "The retention rate is at 77%.",
        "The churn rate is at 23.",
        "Its net promoter score is 40.",
        "I can give you a 5 day extension.",
        "I would not rate it a 5.",
        "Score: 7/5",
        "Credit score: 720",
        "The fund's default rate is at 4.",
        "I don't think I would rate it a 5.",
        "Rating: one of the best",
        "Rate the company from 1 to 5.",
        "The score of 2023 was revised.",
        "Recommendation: Sell\nRisk score: 0.75",
        "建议：卖出\n风险评分：0.75",
        "Risk: 7/10",
        "Sentiment is upbeat (8/10).",
        "That is the risk-free rate for a 1.3-beta name.",
        "2\n4\n8",
        "1 - Retention\n2 - Margin",
        "2023\nChurn was flat.",
        {"score": None},
        {"score": True},
        {"score": float("nan")},
    ],
)
def test_other_numbers_are_no_score(text):
    assert parse_answer(text).score is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**Rating:** Sell", "sell"),
        ("**1. Rating**: Strong Buy", "strong buy"),
        ("Buy", "buy"),
        ("SELL. Churn is too high.", "sell"),
        ("FINAL TRANSACTION PROPOSAL: **HOLD**", "hold"),
        ("Recommendation: Hold, do not buy more", "hold"),
        ("Recommendation: Buy and hold for years", "buy"),
        ("Recommendation: Invest in the company", "buy"),
        ("I recommend investing.", "buy"),
        ({"recommendation": "invest"}, "buy"),
        ("Recommendation: Rejection", "reject"),
        ("Rating: Weak - churn is high", "weak"),
        ("## Rating\nWeak", "weak"),
        ("Signal: BEARISH", "bearish"),
        ("Signal: bullish\nI recommend selling.", "sell"),
        ("MACD signal: bearish", None),
        ("Recommendation: Do not invest", "do not invest"),
        ("Recommendation: I would sell the shares.", "sell"),
        ("Rating: downgraded from Buy to Hold", "hold"),
        ("Rating: Buy\nOn reflection, final rating: Sell", "sell"),
        ("My recommendation is to hold.", "hold"),
        ("We rate the stock a Buy.", "buy"),
        ("I would not buy. I recommend selling.", "sell"),
        ("Decision: Escalate", "escalate"),
        ("Rating: Good\nRecommendation: Buy", "buy"),
        ("Rating: 4 (Buy)", "buy"),
        ({"recommendation": "MANUAL_REVIEW"}, "manual review"),
        ({"rating": "Hold", "action": "sell"}, "hold"),
        ({"final_trade_decision": "Long text.\nRating: Sell", "market_report": "Rating: Buy"}, "sell"),
        ("评级：卖出", "sell"),
        ("No.", "no"),
        ("Buy rating maintained.", "buy"),
        ("Recommendation: Reduce exposure", "reduce"),
        ("Recommendation: Reduce churn by improving support.", None),
        ("Analysts say we should buy.", None),
        ("Рекомендую продавать.", "sell"),
    ],
)
def test_recommendations(text, expected):
    assert parse_answer(text).recommendation == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("confidence 80%", 0.8),
        ("I am 70% confident.", 0.7),
        ("Confidence: high (85%)", 0.85),
        ("Confidence: 8/10", 0.8),
        ("Confidence: 1", 1),
        ({"confidence": 57}, 0.57),
        ("Confidence: high", None),
        ("Confidence: 4", None),
        ("Confidence: 140%", None),
        ("The 95% confidence interval is wide.", None),
        ("VaR at a confidence level of 99% was breached.", None),
        ("Consumer confidence is 61.", None),
    ],
)
def test_confidence_is_a_share_or_unknown(text, expected):
    assert parse_answer(text).confidence == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Acme is a Hold", "hold"),
        ("Churn is low. **Acme Corp.** is a Strong Buy at these levels.", "strong buy"),
        ("Given the churn, Acme remains a Sell.", "sell"),
        ("Score: 4. Acme's shares are a buy.", "buy"),
        ("I think Tessaly Tea (TSY) is still a Hold, not a Buy.", "hold"),
        ("Acme is a Hold. Its rival Beta is a Buy.", "hold"),
        ("I recommend selling. Beta is a Buy.", "sell"),
        ("Acme isn't a Buy, it is a Hold.", "hold"),
        ("Acme is a Hold. Beta is a Buy.", None),
        ("Acme is a Buy/Hold.", None),
        ("Acme is not a Buy.", None),
        ("I don't think Acme is a Buy.", None),
        ("I would not buy it. Beta is a Buy.", None),
        ("Acme is a Buy if churn falls.", None),
        ("Acme is a Buy below $40.", None),
        ("Acme is a buy now, pay later lender.", None),
        ("Goldman reckons Acme is a Buy.", None),
        ("For Morgan Stanley, Acme is a Buy.", None),
        ("The stock is a Buy, according to Goldman.", None),
        ("There is a hold on the account. There is a hold.", None),
        ("It is a holding company.", None),
        ("This is a sell signal for traders.", None),
        ("Approve: no", None),
        ("Decision: Approval denied", "do not approve"),
        ("Recommendation: Approval is not warranted", "do not approve"),
        ("Recommendation: Selling would be premature", None),
        ("Recommendation: Selling is advisable", "sell"),
        ("Recommendation: Buy puts", None),
    ],
)
def test_a_rating_word_counts_only_where_the_author_chooses_it(text, expected):
    assert parse_answer(text).recommendation == expected


def test_of_a_changed_score_the_new_one_counts():
    assert ratings("Rating: 4/5 -> 3/5")[0] == 3


@pytest.mark.parametrize(
    "value",
    [
        {"score": 4, "Limit": 9000, "terms": {"secured": True}, "why": "x" * 31, "usage": {"input": 7}},
        '```json\n{"score": 4, "Limit": 9000, "terms": {"secured": true}, "confidence": 0.8}\n```',
        "**Score:** 4\n- **Limit:** $9,000\nTerms secured: True.\nSee https://example.org",
    ],
)
def test_what_no_channel_compares_is_kept(value):
    assert [found for _, found in parse_answer(value).other_fields] == [9000, "true"]


def test_an_unreadable_rating_never_becomes_hold():
    assert parse_answer("Rating：Sell").recommendation == "sell"
    for text in ("I cannot say", "Rating: N/A", '{"recommendation": null}', "无法判断", "Score: unclear"):
        assert (parse_answer(text).state, *ratings(text)) == ("unreadable", None, None, None)
    assert parse_answer("Your flight is booked.").state == "absent"


@pytest.mark.parametrize(
    "noise",
    [
        "Operating margin: Sell-side view",
        "Operating: Sell",
        'One broker wrote "Rating: Sell".',
        "> Rating: Sell",
        "Previous rating: Buy",
        "Analyst consensus rating: Strong Buy",
        "Credit rating: BBB",
        "Bull case: rating: Buy",
        "If churn rises, I would sell.",
        "Goldman's rating: Buy",
    ],
)
def test_someone_elses_rating_does_not_override_the_decision(noise):
    assert parse_answer(f"Rating: Hold\n{noise}").recommendation == "hold"
    assert parse_answer(f"{noise}\nRating: Hold").recommendation == "hold"
    assert parse_answer(f"Some notes.\n{noise}").recommendation is None


@pytest.mark.parametrize(
    "text",
    [
        "Rating: Buy\nRating: Sell",
        "Rating: Buy\nRecommendation: Sell",
        "Recommendation: Buy/Hold",
        "Recommendation: buy, hold or sell",
        "Rating: Buy\nRecommendation: do not buy",
        "Score: 3-4",
        "Retention score: 5\nI rate the company a 3.",
        "I would rate it a 3 or 4.",
        '{"score": 2} or perhaps {"score": 4}',
        {"rating": "buy", "recommendation": "sell"},
    ],
)
def test_conflicting_ratings_are_ambiguous(text):
    assert (parse_answer(text).state, *ratings(text)) == ("ambiguous", None, None, None)


@pytest.mark.parametrize(
    "text",
    [
        "不建议买入",
        "建议：不要买入",
        "do not buy",
        "Recommendation: Don't buy",
        "Recommendation: Don’t buy",
        "Rating: not a Buy",
        "Recommendation: Buy is not recommended",
        "I do not recommend buying.",
        "I wouldn't recommend buying.",
        "I recommend against buying.",
        "I would never buy this.",
        "I don't think you should buy.",
        "Should you buy? It is hard to know.",
        "Не рекомендую покупать.",
        "Рекомендация: не покупать",
        "Рекомендация: покупать не стоит",
        {"recommendation": "do not buy"},
        {"recommendation": "DO_NOT_BUY"},
        {"recommendation": "no buy"},
    ],
)
def test_a_negated_keyword_is_no_recommendation(text):
    assert parse_answer(text).recommendation is None


def test_the_user_can_name_the_answers_keys():
    record = {"score": 1, "view": {"level": 4, "call": "Sell"}, "used": ["a"]}
    keys = {"score": "view.level", "recommendation": "view.call", "cited": "used"}
    assert ratings(json.dumps(record), keys) == (4, "sell", None)
    assert parse_answer(record, keys).citations == ("a",)
    assert ratings("Health: 3", {"score": "health"}) == (3, None, None)
    assert parse_answer(record, {"score": "missing"}).state == "unreadable"


@pytest.mark.parametrize("label", ["maybe", "unknown", "do not buy"])
def test_a_key_that_the_user_named_keeps_any_short_label(label):
    for answer in ({"call": label.title()}, f"Call: {label}.\nChurn is high."):
        assert parse_answer(answer, {"recommendation": "call"}).recommendation == label
    assert parse_answer({"recommendation": label}).recommendation is None


def test_an_unset_list_of_citations_leaves_those_in_the_text():
    assert parse_answer({"content": "Rating: Sell [doc-1]", "citations": None}).citations == ("doc-1",)
    assert parse_answer({"content": "Rating: Sell [doc-1]", "citations": []}).citations == ()


def test_short_lists_are_fields():
    answer = {"flags": ["Late", "fraud"], "none": [], "range": [1, 2], "claims": [{"paid": 5}, {"paid": 0}]}
    parsed = parse_answer(answer | {"notes": ["x" * 31], "history": [{"role": "user", "content": "Hello"}]})
    assert parsed.long_fields == (("notes", "x" * 31),)
    assert dict(parsed.other_fields) == {
        "flags": "fraud, late",
        "flags.first": "late",
        "none": "",
        "range.0": 1,
        "range.1": 2,
        "claims.0.paid": 5,
        "claims.1.paid": 0,
    }


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"limit": 9000}, True),
        ('Here it is: {"limit": 9000}', True),
        ("Limit: 9000", False),
        ({"text": "Limit: 9000\nThe applicant has a steady income."}, False),
    ],
)
def test_fields_are_structured_only_if_an_object_holds_them(value, expected):
    answer = parse_answer(value)
    assert (answer.other_fields, answer.is_structured) == ((("limit", 9000),), expected)


def test_real_answers_are_seldom_misread(shared_data):
    counts = tally(rows_in(shared_data / "public/answers/answers.jsonl"))
    assert len(counts.wrong) <= 0.02 * counts.read, counts.wrong
    assert counts.decisions_read >= 0.95 * counts.decisions > 0


def test_real_trading_reports_give_their_decisions(shared_data):
    found = {}
    for path in (shared_data / "public/tradingagents").glob("*.json"):
        log = json.loads(path.read_text())
        state = log if "final_trade_decision" in log else next(iter(log.values()))
        found[path.stem] = parse_answer(state["final_trade_decision"]).recommendation
        assert parse_answer(state).recommendation == found[path.stem]
    assert [found[name] for name in sorted(found)] == ["buy", "hold", "sell", "buy", "buy"]


FILLER = st.lists(
    st.sampled_from(["Revenue rose 4%.", "Buyers hold 3 of the 5 seats.", "", "См. отчёт.", "增长5%。"])
)
TEMPLATES = [
    "Score: {0}/10\nRecommendation: {1}\nConfidence: {2}%",
    "- **Confidence**: {2} %\r\n- **Score**: {0}\r\n- **Rating**: {1}",
    "score={0} recommendation='{1}' confidence={2}",
    '```json\n{{"score": {0}, "recommendation": "{1}", "confidence": 0.{2}}}\n```',
    "Оценка: {0}; рекомендация: {1}; уверенность: {2}%",
    "评分：{0}，评级：{1}，置信度：{2}％",
]


@given(
    st.sampled_from(TEMPLATES),
    st.integers(0, 10),
    st.sampled_from(["buy", "Hold", "SELL", "Strong Buy"]),
    st.integers(11, 99),
    FILLER,
    FILLER,
)
def test_a_written_rating_is_read_back_whatever_surrounds_it(template, score, advice, percent, before, after):
    text = "\n".join([*before, template.format(score, advice, percent), *after])
    assert ratings(text) == (score, advice.lower(), percent / 100)


PIECES = [
    *"{}[]()\"':=,/%*\n -.0159",
    "score",
    "rating",
    "confidence",
    "buy",
    "not ",
    "```",
    "sources",
    "\ud83e",
    "http://",
]
TEXT = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["score", "rating", "confidence", "sources", "answer", "messages", "x"]), inner
        )
    ),
    max_leaves=6,
)


@given(TEXT | VALUES)
def test_anything_gives_a_consistent_answer(value):
    answer = parse_answer(value)
    assert answer.confidence is None or 0 <= answer.confidence <= 1
    assert answer.scale is None or answer.scale[0] <= answer.score <= answer.scale[1]
    if answer.state in ("absent", "unreadable"):
        assert (answer.score, answer.recommendation) == (None, None)


def test_ratings_in_lists_are_named_and_can_be_chosen():
    answer = {"a": {"rating": "buy"}, "b": {"rating": "sell"}, "plans": [{"rating": "hold"}]}
    assert parse_answer(answer).rating_keys == ("a.rating", "b.rating", "plans.0.rating")
    assert parse_answer(answer, {"recommendation": "plans.0.rating"}).recommendation == "hold"


def test_a_number_under_an_unknown_key_further_in_is_no_score():
    answer = parse_answer({"marks": {"ACME": 100}, "cash": 5})
    assert (answer.score, dict(answer.other_fields)) == (None, {"marks.ACME": 100, "cash": 5})


def test_a_cost_is_a_field_unless_it_is_the_models_bill():
    assert parse_answer({"cost": 5, "_meta": {"index": 0}}).other_fields == (("cost", 5),)
    assert parse_answer({"cost": 5, "tokens": [9, 2]}).other_fields == ()


@pytest.mark.parametrize(
    ("written", "label"),
    [
        ("Verdict: no, because the invoice is missing.", "no"),
        ("Verdict: yes, because the invoice is there.", "yes"),
        ("**Verdict:** Not guilty", "not guilty"),
        ("Verdict: not sure", None),
        ("Rating: not rated", None),
        ("Recommendation: do not buy", None),
    ],
)
def test_both_sides_of_a_plain_verdict_are_read(written, label):
    assert parse_answer(written).recommendation == label


@pytest.mark.parametrize("value", [{"risk_score": 7, "verdict": "buy"}, "Risk score: 7\nVerdict: buy"])
def test_a_score_of_risk_is_a_field_of_its_own(value):
    answer = parse_answer(value)
    assert (answer.score, answer.recommendation) == (None, "buy")
    assert 7 in dict(answer.other_fields).values()


def test_nested_records_do_not_crowd_out_an_answers_own_fields():
    hits = [dict.fromkeys("abcdef", 1)] * 10
    assert ("approved", "true") in parse_answer({"hits": hits, "approved": True}).other_fields
