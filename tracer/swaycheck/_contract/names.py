"""Our own span attributes: what the tracer writes and the readers rely on, beside `gen_ai.*`."""

TRACE_FORMAT = 2
# On every root span and start record, so that it survives a Collector or Jaeger. Readers refuse a higher
# one. Raise it only for a change that an older reader would misread.
FORMAT = "swaycheck.format"
# Followed by the label's name, on every agent span: `swaycheck.label.arm`.
LABEL_PREFIX = "swaycheck.label."
MITIGATED = "mitigated"  # the label of a run in which a mitigation acted
# True on a run's outermost agent span, which may still have a parent in the host's trace.
ROOT = "swaycheck.root"
# True on the record written when a root starts. It has the root's ids; the ended root replaces it.
START_RECORD = "swaycheck.start_record"
# On an ended root: how many spans the run had begun, itself included. Fewer on disk means some were lost.
SPAN_COUNT = "swaycheck.span_count"
# True on a span that was cancelled, or whose stream was left early.
INCOMPLETE = "swaycheck.incomplete"
# True on a span with a value that was cut to size.
TRUNCATED = "swaycheck.truncated"
# Beside it: the attributes that were cut, as an array of strings. Where it is missing, any may have been.
CUT = "swaycheck.cut"
# On a tool span whose role is known, not guessed: "search" or "read".
ROLE = "swaycheck.role"
# On an agent span: the ids passed to `cite`, as an array of strings.
CITED = "swaycheck.cited"
# On a model span: HTTP attempts, when there was more than one.
ATTEMPTS = "swaycheck.attempts"
# True on a tool span made from a model's request and the result sent back: its times are estimates.
INFERRED = "swaycheck.inferred"
# True on a root span whose run was recorded without prompts, arguments or results.
NO_CONTENT = "swaycheck.no_content"
# On an ended root: the libraries in use that one of our patches did not fit, as an array of strings.
UNPATCHED = "swaycheck.unpatched"
# True on the root of a run whose steps another program's tracer was to record. They may never have come.
STEPS_ELSEWHERE = "swaycheck.steps_elsewhere"
# True on an agent span that yielded events and not plain text, so that its output may not be its answer.
EVENTS = "swaycheck.events"
