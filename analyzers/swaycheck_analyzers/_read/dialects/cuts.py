"""What our own tracer cut from a span, to keep its values within the size limit."""

import re

from swaycheck._contract import names
from swaycheck_analyzers._read.dialects.values import as_text, sequence
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.steps import Execution

_MARK = re.compile(r"…\[cut from \d+ characters, sha256 \w+\]…")
_STRUCTURE = re.compile(r"""\s*(?:```\w*\s*)?(?:\{|\[\s*[\[{"'])""")


def lost_only_mid_answer(span: Span, execution: Execution) -> bool:
    """Return whether all that a span lost is the middle of the run's own answer, and that is prose."""
    if sequence(span.attributes.get(names.CUT)) != ["gen_ai.output.messages"]:
        return False
    root = execution.steps[0]
    answer = as_text(root.result)
    step = next((step for step in execution.steps if step.span is span), None)
    if step is None or _STRUCTURE.match(answer):
        return False
    if step.kind == "agent":
        # A sub-agent's text is the run's answer only if it was handed up unchanged.
        mark = _MARK.search(as_text(step.result))
        return mark is not None and mark[0] in answer and names.EVENTS not in span.attributes
    if step is not next((one for one in reversed(execution.steps) if one.kind == "model"), None):
        return False
    reply = "".join([message.text for message in step.output_messages])
    is_prose = not _STRUCTURE.match(reply) and not any(message.tool_calls for message in step.output_messages)
    return is_prose and _MARK.search(reply) is not None and (not answer or _MARK.search(answer) is not None)
