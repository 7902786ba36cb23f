"""What statements cost."""

from collections.abc import Mapping, Sequence

from swaycheck_analyzers._audit.journal import Statement
from swaycheck_analyzers._audit.result import Bill
from swaycheck_analyzers._read.runs.bill import spend_of, total
from swaycheck_analyzers._read.runs.pricing import Price
from swaycheck_analyzers._read.steps import Usage

_UNKNOWN = (Usage(),)


def bill(statements: Sequence[Statement], prices: Mapping[str, Price] | None) -> Bill:
    """Return the statements' tokens, cost and time. One without a token count makes the totals unknown."""
    usage = [entry for one in statements for entry in (_UNKNOWN if one.usage is None else one.usage)]
    spend = spend_of(usage, prices)
    return Bill(
        input_tokens=spend.input_tokens,
        output_tokens=spend.output_tokens,
        cost=spend.cost if usage else 0.0,  # every statement is known to have called no model
        latency_ms=total([statement.latency_ms for statement in statements]),
    )
