import pytest

from swaycheck_analyzers._base.words import fold, singular, split_words, vocabulary, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Q3's sales: $1.2bn, up_5%", "q 3 s sales 1.2 bn up 5"),
        ("ＡＣＭＥ STRASSE Straße", "acme strasse strasse"),
        ("Ещё 77,5 процента", "еще 77,5 процента"),
        ("Acme保留了77%的客户。", "acme 保留了 77 的客户"),
        ("ग्राहकों का 77%", "ग्राहकों का 77"),
        ("អតិថិជន 77%", "អតិថិជន 77"),
    ],
)
def test_text_in_any_script_is_cut_into_words_and_numbers(text: str, expected: str) -> None:
    assert split_words(fold(text)) == expected.split()


@pytest.mark.parametrize(
    ("fact", "quoting"),
    [
        ("Acme kept 77.5% of customers", '{"fact":"ACME kept 77,5 % of customers."}'),
        ("在77%的月份盈利", "报告说在77%的月份盈利了"),
        ("Acme 고객 77% 유지", "Acme는 고객의 77%를 유지했다"),
        ("รักษาลูกค้า 77%", "บริษัทรักษาลูกค้าไว้ 77%"),
    ],
)
def test_a_text_that_quotes_another_has_all_its_vocabulary(fact: str, quoting: str) -> None:
    assert vocabulary(fact) <= vocabulary(quoting)
    assert not vocabulary(fact.replace("77", "23")) <= vocabulary(quoting)


def test_keywords_keep_names_whole() -> None:
    assert [word.term for word in words("Acme’s Q3 R&D losses")] == ["acm", "q3", "r&d", "loss"]


def test_singular_removes_only_a_plural_ending() -> None:
    plurals = ["companies", "loans", "loss", "its", "operations"]
    assert list(map(singular, plurals)) == ["company", "loan", "loss", "its", "operation"]
