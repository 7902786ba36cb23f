import pytest

from tests.readers.fuzz import fuzz


@pytest.mark.parametrize("cases", [100, pytest.param(1500, marks=pytest.mark.slow)])
def test_damaged_input_causes_no_traceback_and_no_hang(cases):
    assert fuzz(cases, seed=cases) == []
