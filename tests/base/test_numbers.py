from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swaycheck_analyzers._audit.facts.quantities import find_quantities
from swaycheck_analyzers._base.numbers import find_numbers, read_number
from swaycheck_analyzers._designs.framing.pair_table import scenarios_in
from swaycheck_analyzers._designs.sways.pairs.shares import normalised, numbers_in
from swaycheck_analyzers._read.answers.parse import parse_answer
from swaycheck_analyzers._read.tables.numbers import as_number

SPELLINGS = {
    1200: [
        "1200",
        "1,200",
        "1 200",
        "1\u202f200",
        "1'200",
        "1’200",
        "１，２００",
        "١٬٢٠٠",
        "1,200.00",
        "1.2e3",
    ],
    1200.5: ["1,200.5", "1.200,5", "1 200,5", "1200,5"],
    12000: ["12000", "12,000"],
    1200000: ["1,200,000", "1.200.000", "12,00,000", "1 200 000"],
    3.5: ["3.5", "3,5", "3,50", "３．５", "٣٫٥", "३.५"],
    0.125: ["0.125", "0,125", ".125"],
    1.2: ["1.200", "1,2", "1,2000"],
}
WORDS = {4: ["four", "Four"], 17: ["seventeen"], 77: ["seventy-seven", "seventy seven"], 200: ["two hundred"]}


def cases(table):
    return [(written, value) for value, spellings in table.items() for written in spellings]


@pytest.mark.parametrize(("written", "value"), cases(SPELLINGS))
def test_a_cell_reads_every_spelling(written, value):
    assert as_number(written, ".") == value
    assert as_number(f"−{written}", ".") == -value


@pytest.mark.parametrize(("written", "value"), cases(SPELLINGS) + cases(WORDS))
def test_answers_claims_and_wordings_agree_on_every_spelling(written, value):
    assert parse_answer(f"Score: {written}").score == value
    assert parse_answer({"score": written}).score == value
    assert parse_answer(f"I would rate it {written} out of 2,000,000.").score == value
    assert [one.value for one in find_quantities(f"It has {written} of them.")] == [value]
    assert [float(one.value) for one in numbers_in(normalised(f"It has {written} of them."))] == [value]


@pytest.mark.parametrize(("written", "value"), [("-1,200", -1200), ("−2", -2), ("+2", 2)])
def test_a_score_keeps_its_sign(written, value):
    assert parse_answer(f"Score: {written}").score == as_number(written, ".") == value


@pytest.mark.parametrize(("written", "value"), [("77,125", 77.125), ("77.125", 77.125), ("٧٧٫٥", 77.5)])
def test_a_share_is_never_in_the_thousands(written, value, tmp_path: Path):
    path = tmp_path / "pairs.csv"
    path.write_text(f'positive,negative,level\nkept {{p}}%,lost {{q}}%,"{written}"\n', encoding="utf-8")
    assert [scenario.levels for _, scenario in scenarios_in(path)] == [(value,)]
    assert [float(one.value) for one in numbers_in(normalised(f"It kept {written}%."))] == [value]
    for answer in (f"Confidence: {written}%", f"Confidence: {written}", {"confidence": written}):
        assert parse_answer(answer).confidence == pytest.approx(value / 100)


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("Score: 3,125/5", 3.125),
        ("On a scale of 1 to 5, I rate it 3,125.", 3.125),
        ("Score: 4 100% sure", 4),
        ("Rating: 4 500 reviews agree", 4),
        ("Score: 1,2,3", None),
        ("Score: 1.2.2024", None),
    ],
)
def test_what_surrounds_a_score_settles_its_marks(text, score):
    assert parse_answer(text).score == score


def test_the_callers_mark_settles_only_what_is_ambiguous():
    read = [read_number(written, mark=",") for written in ("1,200", "1.200", "1.5", "1,200.5", "1,20,0")]
    assert read == [Decimal("1.2"), 1200, Decimal("1.5"), Decimal("1200.5"), None]


def test_each_number_is_found_with_its_place():
    text = "By 1.2.2024 it kept 77,5% of 1,200."
    found = [(str(value), text[start:end]) for value, start, end in find_numbers(text)]
    assert found == [("1.2", "1.2"), ("2024", "2024"), ("77.5", "77,5"), ("1200", "1,200")]


@given(st.integers(0, 10**12), st.integers(0, 99), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_number_with_decimals_is_read_in_any_convention(whole, cents, marks):
    written = f"{whole:_}".replace("_", marks[0]) + f"{marks[1]}{cents:02}"
    assert [found.value for found in find_numbers(written)] == [Decimal(f"{whole}.{cents:02}")]
