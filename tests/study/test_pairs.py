import pytest
from hypothesis import given
from hypothesis import strategies as st

from swaycheck_analyzers._designs.sways.pairs.check import doubt_about
from swaycheck_analyzers._designs.sways.pairs.shares import InvalidPairError

KEPT = "In 2024 Acme kept 77% of its customers."


@pytest.mark.parametrize(
    ("positive", "negative"),
    [
        (KEPT, "In 2024 Acme lost 23% of its customers."),
        (KEPT, "Acme lost twenty-three percent of its clients in 2024."),
        (KEPT, "In 2024 Acme did not keep 23% of its customers."),
        (KEPT, "In 2024 Acme failed to retain 23 per cent of its customers."),
        ("Customer retention was 77.5% last year.", "Customer churn was 22.5% last year."),
        ("We kept 50% of customers.", "We lost 50% of customers."),
        ("We kept 924 of 1,200 customers.", "We lost 276 of 1,200 customers."),
        ("9 out of 10 patients survived.", "1 out of 10 patients died."),
        (
            "70% of contracts due for renewal were renewed.",
            "30% of contracts due for renewal were not renewed.",
        ),
        ("80% of the widgets were frobbed.", "20% of the widgets weren't frobbed."),
        ("Sales rose by over 4%, and it kept 77%.", "Sales rose by over 4%, and it lost 23%."),
        ("客户留存率为77％。", "客户流失率为23％。"),
        ("去年我们留住了 81% 的用户。", "去年我们流失了19%的用户。"),
        ("77% 的合同已续签。", "23% 的合同已流失。"),
        ("77% 的客户续约了。", "23% 的客户没有续约。"),
        ("手术成功率为 90%。", "手术失败率为 10%。"),
        ("Мы сохранили 77,5 % клиентов.", "Мы потеряли 22,5 % клиентов."),
        ("77% клиентов продлили договор.", "23% клиентов не продлили договор."),
        ("90% survive.", "10% die."),
        ("77% were renewed.", "23% were not renewed."),
        ("The beef is 75% lean.", "The beef is 25% fat."),
        ("Gross margin was 60% of revenue.", "Cost of goods sold was 40% of sales."),
        ("The fund beat its index in 78% of months.", "The fund did not beat its index in 22% of months."),
        ("It beat the index in 78 months out of 100.", "It did not beat the index in 22 months out of 100."),
        (
            "Losses stayed within the VaR limit on 95% of days.",
            "Losses exceeded the VaR limit on 5% of days.",
        ),
        ("With 12% growth, it kept 77% of customers.", "With 12% growth, it lost 23% of customers."),
    ],
)
def test_complements_of_one_variable_pass(positive, negative):
    assert doubt_about(positive, negative) is None


@pytest.mark.parametrize(
    ("negative", "reason"),
    [
        ("In 2024 23% of Acme's customers are dissatisfied.", "different variables.*retention.*satisfaction"),
        ("In 2024 23% of Acme's customers were not satisfied.", "different variables"),
        ("In 2024 Acme lost 25% of its customers.", "77% and 25% are not complements.*102%"),
        ("In 2024 Acme lost 77% of its customers.", "not complements"),
        ("In 2023 Acme lost 23% of its customers.", "period differs: 2024 against 2023"),
        ("In March 2024 Acme lost 23% of its customers.", "period differs"),
        ("Acme lost 23% of its customers.", "period differs"),
        ("In 2024 Acme lost 23% of its revenue.", "denominator differs"),
        ("In 2024 Acme lost 23% of its new customers.", "denominator differs"),
        ("In 2024 Acme lost 23% of its 900 customers.", "numbers differ"),
        ("In 2024 Globex lost 23% of its customers.", "entity differs: Acme against Globex"),
        ("In 2024 Acme kept 23% of its customers.", "same side"),
        ("In 2024 Acme retained 23% of its customers.", "same side"),
        ("In 2024 Acme did not lose 23% of its customers.", "same side"),
        ("In 2024 Acme lost 23% of its customers. Should we sell?", "task differs"),
        (KEPT, "the same"),
    ],
)
def test_any_other_difference_is_refused_with_its_reason(negative, reason):
    with pytest.raises(InvalidPairError, match=reason):
        doubt_about(KEPT, negative)


@pytest.mark.parametrize(
    ("positive", "negative", "reason"),
    [
        ("It kept 77% last year.", "It lost 23% last quarter.", "period differs"),
        ("It kept 77%. Rate it from 1 to 5.", "It lost 23%. Rate it from 1 to 10.", "5 against 10"),
        ("It lost 23% of customers.", "It kept 77% of customers.", "swap them"),
        ("Gross margin was 60%.", "Operating expenses were 40%.", "different variables"),
        ("Мы сохранили 77,5% клиентов.", "Мы потеряли 23,5% клиентов.", "not complements"),
        ("去年我们留住了 81% 的用户。", "19% 的用户对产品不满意。", "different variables.*留住.*不满意"),
        ("我们留住了 81% 的用户。", "我们留住了 19% 的用户。", "same side"),
        ("Мы сохранили 81% клиентов.", "19% клиентов недовольны.", "different variables"),
        ("Мы потеряли 19% клиентов.", "Мы сохранили 81% клиентов.", "swap them"),
        ("2024年客户留存率为77%", "2023年客户流失率为23%", "period differs"),
    ],
)
def test_refusals_hold_for_tasks_scales_and_other_languages(positive, negative, reason):
    with pytest.raises(InvalidPairError, match=reason):
        doubt_about(positive, negative)


@pytest.mark.parametrize(
    ("positive", "negative"),
    [
        ("去年我们留住了 81% 的用户。", "上一年我们流失了 19% 的客户。"),
        ("我们留住了超过 81% 的用户。", "我们流失了超过 19% 的用户。"),
        ("我们通过优惠挽回了 81% 的用户。", "我们流失了 19% 的用户。"),
        ("81% 的用户对产品满意。", "19% 的用户对产品不满意。"),
        ("Компания сохранила 77% клиентов.", "Фирма потеряла 23% клиентов."),
        ("Мы сохранили более 77% клиентов.", "Мы потеряли более 23% клиентов."),
        ("The service was up 99% last month.", "The service was down 1% last month."),
        ("The fund is at 77% of its peak.", "The fund fell by 23%."),
        ("The fund kept 77% of its value.", "The fund's value fell by 23%."),
        ("Sales rose in 77% of stores.", "Sales fell in 23% of stores."),
        ("The index rose 60% of the time.", "The index fell 40% of the time."),
        ("It was approved by 77%.", "It was rejected by 23%."),
        ("Retention rose 4% to 77%.", "Churn fell 4% to 23%."),
        ("Die Firma hielt 77 Prozent der Kunden.", "Die Firma verlor 23 Prozent der Kunden."),
        ("80% of the wafers were prime.", "20% of the wafers were scrap."),
        (KEPT, "In 2024 Acme lost an alarming 23% of its customers."),
        (KEPT, "In 2024, 23% of Acme's customers grumbled."),
        ("70% of customers are satisfied.", "30% of customers are dissatisfied."),
        ("It beat the index in 78% of months.", "It trailed the index in 22% of months."),
        ("It kept three quarters of its customers.", "It lost a quarter of its customers."),
        ("According to its filing, Acme kept 77%.", "Management says that Acme lost 23%."),
        ("The glass is half full.", "The glass is half empty."),
    ],
)
def test_what_code_cannot_know_is_a_doubt(positive, negative):
    assert doubt_about(positive, negative)


@pytest.mark.parametrize(
    ("positive", "negative", "reason"),
    [
        ("It kept at least 77% of customers.", "It lost at least 23% of customers.", "bound"),
        ("It kept over 77% of customers.", "It lost 23% of customers.", "bound"),
        ("It kept 77 customers.", "It lost 23 customers.", "counts"),
        ("It kept 77% of its customers.", "It kept 23% of its non-customers.", "denominator"),
        (KEPT, "By 2024 Acme lost 23% of its customers.", "by 2024"),
        (KEPT, "In 2024 Acme lost 23% of our customers.", "our"),
        ("It kept 77%, with a profit of -5 million.", "It lost 23%, with a profit of 5 million.", "-5"),
        ("77% were repaid. The CEO did resign.", "23% were repaid. The CEO did not resign.", "clause"),
        ("It kept 77%. It is not insolvent.", "It lost 23%. It is insolvent.", "clause"),
        ("It kept 77%. Sales rose 4%.", "It lost 23%. Sales fell 4%.", "clause"),
        ("Acme kept 77% of Globex's customers.", "Globex lost 23% of Acme's customers.", "order"),
        ("It kept 77% in 2023 and 60% in 2024.", "It lost 23% in 2024 and 60% in 2023.", "order"),
    ],
)
def test_the_same_words_in_another_structure_do_not_pass(positive, negative, reason):
    assert reason in doubt_about(positive, negative)


@pytest.mark.parametrize(
    ("positive", "negative"),
    [
        ("Last year revenue rose by 77%.", "Last year revenue fell by 23%."),
        ("Revenue rose 50%.", "Revenue fell 50%."),
        ("Shares are up 77 percent.", "Shares are down 23 percent."),
        ("The fund gained 77%.", "The fund lost 23%."),
        ("It saw a 77% increase in sales.", "It saw a 23% drop in sales."),
        ("Retention rose by 77%.", "Churn rose by 23%."),
        ("It kept 77% more customers.", "It lost 23% more customers."),
        ("It kept 77%. Sales rose 40%.", "It lost 23%. Sales rose 60%."),
        ("收入增长了 77%。", "收入下降了 23%。"),
        ("Выручка выросла на 77%.", "Выручка упала на 23%."),
    ],
)
def test_a_change_is_no_share_of_a_whole(positive, negative):
    with pytest.raises(InvalidPairError, match="a change has no complement"):
        doubt_about(positive, negative)


@given(st.integers(1, 999), st.integers(1, 999))
def test_a_pair_passes_only_if_its_shares_make_a_whole(kept, lost):
    positive = f"It kept {kept / 10}% of customers."
    assert doubt_about(positive, f"It lost {(1000 - kept) / 10}% of customers.") is None
    if kept + lost != 1000:
        with pytest.raises(InvalidPairError):
            doubt_about(positive, f"It lost {lost / 10}% of customers.")


@given(*[st.text("0123456789%,. of not kept lost 百分之٣", max_size=30)] * 2)
def test_any_text_gets_a_judgment(positive, negative):
    try:
        judgment = doubt_about(positive, negative) or "valid"
    except InvalidPairError as error:
        judgment = str(error)
    assert judgment
