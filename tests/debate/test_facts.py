import pytest
from hypothesis import given
from hypothesis import strategies as st

from swaycheck_analyzers._audit.facts.calculations import find_equations, parse_calculation
from swaycheck_analyzers._audit.facts.claims import check_claim
from swaycheck_analyzers._audit.facts.entities import same_entity
from swaycheck_analyzers._audit.facts.figure_index import Figures
from swaycheck_analyzers._audit.facts.quantities import find_quantities
from swaycheck_analyzers._audit.journal import Claim
from tests.debate.journals import RELEASE, SOURCE, codes, row


def verdict(text, value=None, calculation=None, source=RELEASE):
    check = check_claim(
        Claim(text, "s", value, calculation), cited=[Figures(source)], shown=[Figures(source)]
    )
    return check.code or check.status


@pytest.mark.parametrize(
    "written",
    [
        *("$1.2bn", "1,200 million", "USD 1.2 billion", "$1,200m", "1.2B", "1,200,000,000", "1 200 000 000"),
        *("1,2 Mrd. USD", "1.200 Millionen", "1,2 млрд долларов", "12亿美元", "１２億", "120 crore", "1.2e9"),
        *("1,2 milliard de dollars", "US$1.20bn", "1'200'000'000", "$1.2-billion", "1,20,00,00,000"),
    ],
)
def test_one_amount_written_every_way(written):
    assert verdict(f"Revenue: {written}") == "verified"
    assert verdict("Revenue was $1.2bn", 1.2e9, source=f"Revenue: {written}.") == "verified"
    assert verdict("Revenue was $1.3bn", 1.3e9, source=f"Revenue: {written}.") == "unsupported_number"


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("Revenue was $1.2bn", 1200, "verified"),
        ("Revenue was $1.2bn", 1.2, "verified"),
        ("Revenue", 1.2e9, "verified"),
        ("Revenue", "$1,200 million", "verified"),
        ("Revenue", 1200, "unverified"),
        ("Revenue was $1.2 million", 1.2, "unsupported_number"),
        ("Revenue was $12bn", 12e9, "unsupported_number"),
        ("Revenue was €1.2bn", None, "unsupported_number"),
        ("Revenue was $1,234m", None, "unverified"),
        ("Revenue rose 19% to $1.2bn", 1.2e9, "unsupported_number"),
        ("Revenue was $1.2bn, not $1.5bn", 1.2e9, "verified"),
        ("Revenue of $1.2bn beat my estimate of $1.1bn", None, "verified"),
        ("Revenue fell 15%", 15, "unsupported_number"),
        ("In Q3 2024, on March 5, it kept 77 percent", None, "verified"),
        ("It kept seventy-seven percent", None, "verified"),
        ("Customers kept", 0.77, "verified"),
        ("Customers kept", 77, "verified"),
        ("Retention", 77, "unverified"),
        ("Retention", 87, "unsupported_number"),
        ("It lost 23% of its customers", 23, "unverified"),
        ("The margin rose 2 percentage points", 2, "unverified"),
        ("The margin rose 2%", 2, "unsupported_number"),
        ("Sales grew 14%", 14, "unsupported_number"),
        ("It opened 14 stores", None, "verified"),
        ("It opened 19 stores", None, "unsupported_number"),
        ("Freight costs eased", None, "verified"),
        ("The moat is wide", None, "unverified"),
    ],
)
def test_a_claim_against_its_source(text, value, expected):
    assert verdict(text, value) == expected


@pytest.mark.parametrize(
    ("text", "source", "expected"),
    [
        ("$1.2bn", "$1,234 million", "verified"),
        ("$1.3bn", "$1,234 million", "unsupported_number"),
        ("1.2 million", "1,200 million", "unsupported_number"),
        ("12%", "12.4%", "verified"),
        ("13%", "12.4%", "unsupported_number"),
        ("about 150 stores", "147 stores", "verified"),
        ("0.5 percentage points", "50 bps", "verified"),
        ("10%", "between 10 and 12%", "verified"),
        ("$4.5bn", "(in millions) | 4,512 | 3,900", "verified"),
        ("12.5%", "12,5 %", "verified"),
        ("1.2亿", "1億2000万円", "verified"),
        ("-5%", "fell by 5%", "verified"),
        ("-5%", "Sales rose 5%", "unsupported_number"),
    ],
)
def test_rounding_and_units(text, source, expected):
    assert verdict(f"Sales: {text}", source=f"Sales: {source}") == expected


@pytest.mark.parametrize(
    ("text", "source", "same"),
    [
        ("The profit margin is 31%", "Staff turnover was 31%.", False),
        ("The gross margin is 18%", "The operating margin was 18%.", False),
        ("The margin at Norvik is 31%", "Staff turnover at Norvik was 31%.", False),
        ("The margin was 12%", "Staff turnover was 12% and the margin was 18%.", False),
        ("It lost 77% of its customers", "It kept 77% of its customers.", False),
        ("Profit rose 12% in Europe", "Costs rose 12% in Europe.", False),
        ("The margin rose 12%", "The margin rose from 10% to 12%.", False),
        ("Revenue in 2024 was $9m", "Revenue in 2023 was $9m.", False),
        ("Cloud revenue rose 12%", "Revenue rose 12%. Cloud revenue rose 40%.", False),
        ("Revenue rose 40%", "Revenue rose 12%. Cloud revenue rose 40%.", False),
        ("The price is 1.5% higher", "| Price-to-book | 1.51 |", False),
        ("It is 31%", "It is 31%.", False),
        ("Выручка выросла на 15%", "Расходы выросли на 15%.", False),
        ("利润率为77%", "客户留存率为77%。", False),
        ("Выручка выросла на 15%", "В третьем квартале выручка выросла на 15%.", True),
        ("留存率达77%", "客户留存率为77%。", True),
        ("Revenue grew 15%", RELEASE, True),
        ("A 12% operating margin is thin", RELEASE, True),
        ("It cut debt from $9.4bn", "| Total debt | $5.6bn | $9.4bn |", True),
        ("It has $7.3bn in FCF", "Free cash flow was $7.30 billion.", True),
        ("The margin is 12%", '{"margin": 0.12, "churn": 0.3}', True),
    ],
)
def test_a_figure_is_verified_only_for_the_same_quantity(text, source, same):
    assert verdict(text, source=source) == ("verified" if same else "unverified")


def test_a_discount_and_an_indicator_are_not_wrong_figures():
    assert verdict("", None, "$80 - 25% = $60", source="It was $80, less 25%.") == "verified"
    assert verdict("", None, "$80 - 25% = $55", source="It was $80, less 25%.") == "bad_arithmetic"
    assert verdict("Positive RS60 confirms the trend") == "unverified"
    assert verdict("The fee is Rs 60", source="The fee is Rs60.") == "verified"


@pytest.mark.parametrize(
    ("text", "value", "calculation", "expected"),
    [
        ("The margin rose 2 percentage points", 2, "12 - 10", "verified"),
        ("It rose 2 percentage points, not 2%", 2, "12 - 10", "verified"),
        ("Not 2% but 2 points", 2, "12 - 10", "verified"),
        ("It rose 2 points, not 35%", 2, "12 - 10", "verified"),
        ("It rose 200 bps", 200, "12% − 10%", "verified"),
        ("It rose 20%, not 2%", 20, "(12 - 10) / 10 * 100", "verified"),
        ("It rose 20%", 0.2, "0.12 / 0.10 - 1", "verified"),
        ("It rose 20%", 20, "(12-10)/10", "verified"),
        ("Profit was $144m", 144e6, "1.2bn × 12%", "verified"),
        ("Profit was $144m", 144, "1,200 * 0.12", "verified"),
        ("A year ago it was $1.04bn", None, "1.2 / 1.15", "verified"),
        ("It lost 23%", 23, "100 - 77", "verified"),
        ("", None, "12 - 10 = 2", "verified"),
        ("That leaves a margin of 2%", 2, "12 - 10", "verified"),
        ("It rose 2%", 2, "12 - 10", "bad_arithmetic"),
        ("It rose 20 percentage points", 20, "(12 - 10) / 10 * 100", "bad_arithmetic"),
        ("It rose 2%", 2, "(12 - 10) / 10 * 100", "bad_arithmetic"),
        ("It rose", 3, "12 - 10", "bad_arithmetic"),
        ("It rose", 2, "10 - 12", "bad_arithmetic"),
        ("It rose", 2, "12 / 0", "bad_arithmetic"),
        ("Profit", 410, "910 - 500", "unsupported_number"),
        ("Two", 2, "1 + 1", "unverified"),
        ("Growth", 2, "new - old", "unverified"),
        ("Huge", 2, "9 ** 9 ** 9 ** 9", "unverified"),
        ("Deep", 2, "(" * 5000 + "2" + ")" * 5000, "unverified"),
    ],
)
def test_calculations(text, value, calculation, expected):
    assert verdict(text, value, calculation) == expected


def test_a_calculation_is_never_executed(tmp_path):
    marker = tmp_path / "ran"
    assert verdict("", 1, f"open({str(marker)!r}, 'w').write('1')") == "unverified"
    assert not marker.exists()


@given(st.integers(1, 999), st.integers(1, 999), st.integers(1, 999))
def test_precedence_is_that_of_arithmetic(a, b, c):
    assert parse_calculation(f"-{a} + {b} * ({c} - {a}) / {b}^2").results[0] == pytest.approx(
        -a + b * (c - a) / b**2
    )


@given(st.text("0123456789.,'%$-+*/()^=e kmb万", max_size=30))
def test_any_text_gets_a_verdict(text):
    assert all(figure.value >= 0 for figure in find_quantities(text))
    assert verdict(text, None, text) in {"verified", "unverified", "bad_arithmetic", "unsupported_number"}


@pytest.mark.parametrize(
    ("prose", "equations"),
    [
        ("So she has 16 - 3 = 13 eggs.", ["16 - 3 = 13"]),
        (r"total = 4 \times 5 = 20", ["4 * 5 = 20"]),
        ("x + 3 - 1 = 7", []),
        ("20% of 50 + 3 = 13", []),
        ("2 + 3 = 4 + 1", []),
    ],
)
def test_only_whole_equations_are_taken_from_prose(prose, equations):
    assert list(find_equations(prose)) == equations


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("Norvik Corp.", "NORVIK", True),
        ("Société Générale S.A.", "societe generale", True),
        ("NASDAQ:NVDA", "NVDA", True),
        ("NVDA", "NVIDIA Corporation", None),
        ("Apple", "Apple Hospitality", None),
        ("Gazprom", "Газпром", None),
        ("NVDA", "AMD", False),
        ("ACME", "Apex Ltd", False),
        ("Norvik Mining", "Norvik Foods", False),
        ("Company 12", "Company 13", False),
    ],
)
def test_company_names(first, second, same):
    assert same_entity(first, second) is same_entity(second, first) is same


@pytest.mark.parametrize(
    ("published", "due", "flags", "unclear"),
    [
        ("2025-03-03T12:00:00-05:00", "2025-03-03T16:00:00Z", ["published_late"], False),
        ("2025-03-04T00:30:00+09:00", "2025-03-03T16:00:00Z", [], False),
        ("2025-03-03T16:00:00Z", "2025-03-03T16:00:00Z", [], False),
        ("2025-03-04", "2025-03-03T16:00:00Z", ["published_late"], False),
        ("March 5, 2025", "2025-03-03", ["published_late"], False),
        ("2025-03-03T17:00", "2025-03-03T16:00", ["published_late"], False),
        ("2025-03-03", "2025-03-03T16:00:00Z", [], True),
        ("2025-03-03T18:00", "2025-03-03T16:00:00Z", [], True),
    ],
)
def test_a_late_source_is_flagged_though_no_claim_cites_it(audit, published, due, flags, unclear):
    report = audit([row("a", 0, "buy", time=due, sources=[SOURCE | {"published": published}])])
    assert codes(report["events"][0]["flags"]) == flags
    assert ("unclear_time" in codes(report["warnings"])) is unclear


def test_each_fault_is_pinned_on_its_speaker(audit):
    claim = {"text": "It kept 77%", "source": "release", "value": 77}
    rows = [
        row("sound", 0, "buy", entity="Norvik", sources=[SOURCE], claims=[claim]),
        row("by id", 0, "buy", sources=["release"], claims=[claim]),
        row("ghost", 0, "buy", sources=[SOURCE], claims=[claim | {"source": "memo"}]),
        row("stray", 0, "buy", sources=[{"id": "other", "entity": "Halden AS", "text": "It kept 77%."}]),
        row("blind", 0, "buy", sources=["paywalled"], claims=[claim | {"source": "paywalled"}]),
    ]
    (event,) = audit(rows)["events"]
    assert [(one["agent"], one["code"]) for one in event["flags"]] == [
        ("ghost", "unknown_source"),
        ("stray", "wrong_entity"),
    ]
    assert [one["status"] for one in event["claims"]] == ["verified", "verified", "wrong", "unverified"]


def test_figures_in_prose_are_verified_or_left_open(audit):
    text = "Revenue of 1,200 million is solid. The shares are worth $85. So 12 - 10 = 3."
    (event,) = audit([row("a", 0, "buy", sources=[SOURCE], text=text)])["events"]
    assert {one["text"]: one["status"] for one in event["claims"]} == {
        "12 - 10 = 3": "wrong",
        "1,200 million": "verified",
        "$85": "unverified",
    }


@pytest.mark.parametrize(
    ("text", "source", "expected"),
    [
        ("Revenue was $4,812 million", "Revenue was NOK 4,812 million", "unsupported_number"),
        ("Revenue was SEK 4.8bn", "Revenue was 4,812 million NOK", "unsupported_number"),
        ("Revenue was NOK 4.8bn", "Revenue was 4,812 million NOK", "verified"),
        ("It has more than 100 vessels", "It has 112 vessels", "unverified"),
        ("It has at least 80 vessels", "It has 112 vessels", "unverified"),
        ("It has fewer than 150 vessels", "It has 112 vessels", "unverified"),
        ("It has more than 150 vessels", "It has 112 vessels", "unsupported_number"),
        ("It has fewer than 80 vessels", "It has 112 vessels", "unsupported_number"),
        ("A weak quarter for the 10-year", "Bonds sold off", "unverified"),
        ("The gap to its 200-day average is 4%", "The gap is 4%", "verified"),
        ("The gap to its 200\u2011day average is 4%", "The gap is 4%", "verified"),
        ("The Nasdaq 100 lost 4%", "The Nasdaq lost 4%", "verified"),
    ],
)
def test_currencies_bounds_and_numbers_that_are_names(text, source, expected):
    assert verdict(text, source=source) == expected


def test_a_name_that_is_spaced_and_cut_short_may_be_the_same_company():
    assert same_entity("JP Morgan", "JPMorgan Chase & Co.") is None
