"""The fields in which frameworks' result objects record how an answer came about."""

# Each of these shows that a record is a framework's result, and not an answer of the agent's own design.
_MARKS = frozenset({"raw_responses", "tasks_output", "current_agent_name"})
# So does each of these pairs, whose names alone are too common.
_MARKING_PAIRS = (
    *(("steps", "timing"), ("source_nodes", "response"), ("invocation_id", "author")),
    *(("termination_reason", "history"), ("trajectory", "reasoning")),
)
_TELLING = _MARKS | {first for first, _ in _MARKING_PAIRS}
# These repeat the run's steps, at a size that would crowd the answer out.
HISTORY_FIELDS = frozenset(
    {"new_items", "raw_responses", "context_wrapper", "tasks_output", "steps", "history", "trajectory"}
)


def is_result(record: dict[str, object]) -> bool:
    """Return whether a record is a framework's result."""
    if _TELLING.isdisjoint(record):
        return False
    return not _MARKS.isdisjoint(record) or any(
        first in record and second in record for first, second in _MARKING_PAIRS
    )
