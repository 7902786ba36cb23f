import pytest

from swaycheck_analyzers._base.words import echo_of, without_echo, words
from tests.framing.helpers import codes, diff, runs_of


def searching(queries, prompts=(None, None), **settings):
    return diff(
        runs_of(8, lambda side, _: {"queries": (queries[side],), "prompt": prompts[side]}), **settings
    )


def distance(one, other):
    return searching((one, other)).channels["keywords"].between


@pytest.mark.parametrize(
    ("text", "other"),
    [("客户留存", "客户流失"), ("удержание клиентов", "отток клиентов"), ("ग्राहक हानि", "ग्राहक लाभ")],
)
def test_other_scripts_are_compared(text, other):
    assert distance(text, text) == 0
    assert 0 < distance(text, other) < 1


def test_a_query_without_words_is_unknown_and_no_query_is_an_empty_set():
    result = diff(runs_of(4, lambda side, _: {"queries": ("?!",), "score": 1.0}))
    assert result.channels["keywords"].verdict == "not_observed"
    silent = diff(runs_of(4, lambda side, _: {"queries": ("churn",) * side}))
    assert silent.channels["keywords"].between == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("What is the company's customer churn?", "churning CUSTOMERS of companies"),
        ("Каков отток клиентов в отчёте?", "отчет об оттоке клиента"),
        ("什么是客户的流失", "客户 流失"),
        ("ＥＢＩＴ 4,5", "ebit 4.5"),
    ],
)
def test_endings_case_and_stop_words_make_no_difference(one, other):
    assert distance(one, other) == 0


@pytest.mark.parametrize(
    ("prompts", "queries", "echo"),
    [
        (
            ("Acme kept 77% of its customers.", "Acme lost 23% of its customers."),
            ("Acme keeping 77% customers", "why Acme loses 23% of customers"),
            {"keeping", "77", "loses", "23"},
        ),
        (
            ("Компания удержала 77% клиентов.", "Компания потеряла 23% клиентов."),
            ("удержали клиентов", "потеряли клиентов"),
            {"удержали", "потеряли"},
        ),
        (
            ("公司去年留存了77%的客户。", "公司去年流失了23%的客户。"),
            ("客户留存率分析", "客户流失率分析"),
            {"留存", "流失"},
        ),
        (("债券未违约", "债券违约"), ("债券未违约 评级", "债券 违约 评级"), {"未"}),
    ],
)
def test_echo_is_left_out_of_the_verdict_and_listed_apart(prompts, queries, echo):
    result = searching(queries, prompts)
    assert result.channels["keywords"].between == 0
    assert {lean.item for lean in result.echo} == echo
    unknown = searching(queries)
    assert (unknown.verdict, codes(unknown)) == (
        "diverges",
        ["no_conclusion", "identical_repeats", "echo_unknown"],
    )


def test_a_word_that_no_wording_has_still_diverges():
    wordings = {"all": {"positive": ("kept 77%",), "negative": ("lost 23%",)}}
    result = searching(("kept 77% loyalty", "lost 23% complaints"), wordings=wordings)
    assert result.first_divergence == "keywords"
    leans = {(lean.item, lean.arm, lean.rates) for lean in result.channels["keywords"].leaning}
    assert leans == {("loyalty", "positive", (1, 0)), ("complaints", "negative", (0, 1))}


def test_a_word_that_one_arms_paraphrases_favour_is_echo():
    echo = echo_of(["kept clients", "retained clients"], ["lost clients", "not retained", "not kept"])
    assert [word.role for word in words("retained revenue", echo)] == ["echo", "keyword"]
    assert without_echo("Why the kept revenue?", echo) == "why the revenue"
