from datetime import UTC, datetime

import genai_prices
import pytest

from swaycheck_analyzers._read.runs.bill import spend_of, usage_of
from swaycheck_analyzers._read.steps import Step, Usage


@pytest.mark.parametrize(
    ("model", "calls"),
    [
        ("gemini-2.5-pro", [(300_000, 12)]),
        ("gemini-2.5-pro", [(150_000, 12), (150_000, 12), (200_000, 12), (200_001, 12), (900, 12)]),
        ("gemini-2.5-pro", [(30_000, 12)] * 10),
        ("deepseek-chat", [(9_000, 12), (5_000, 20)]),
    ],
)
def test_each_call_is_priced_at_its_own_tier_and_time(model, calls):
    steps, expected = [], 0
    for tokens, hour in calls:
        when = datetime(2025, 8, 1, hour, 10, tzinfo=UTC)
        start, usage = int(when.timestamp()) * 10**9, Usage(model, None, tokens, 100)
        steps.append(Step("model", model, "s", None, start_ns=start, usage=usage))
        theirs = genai_prices.Usage(input_tokens=tokens, output_tokens=100)
        expected += genai_prices.calc_price(theirs, model, genai_request_timestamp=when).total_price
    assert spend_of(usage_of(steps)).cost == pytest.approx(float(expected))
