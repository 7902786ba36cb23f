"""Join the application's own tracer provider, through OpenTelemetry's public API alone."""

from typing import Any

from opentelemetry import context, trace

from swaycheck._otlp import CLIENT, SCOPE, SpanRecord, exception_attributes, status_message


class HostSpan:
    """The copy of one of our steps in the host's trace. The host's sampler decides on this copy only."""

    __slots__ = ("sampled", "span", "span_id", "trace_id")

    def __init__(self, span: trace.Span) -> None:
        ids = span.get_span_context()
        self.span = span
        self.trace_id = f"{ids.trace_id:032x}"
        self.span_id = f"{ids.span_id:016x}"
        self.sampled = ids.trace_flags.sampled

    def attach(self) -> Any:
        return context.attach(trace.set_span_in_context(self.span))

    def detach(self, token: Any) -> None:
        context.detach(token)

    def end(self, record: SpanRecord) -> None:
        span = self.span
        if span.is_recording():
            span.update_name(record.name)
            span.set_attributes(record.attributes)
            if record.error:
                span.set_status(trace.StatusCode.ERROR, status_message(record.error))
                span.add_event("exception", exception_attributes(record.error), record.end_ns)
        span.end(record.end_ns)


class Host:
    """The global provider, as one run finds it."""

    def __init__(self, provider: trace.TracerProvider) -> None:
        self._tracer = provider.get_tracer(SCOPE)

    def start(
        self, name: str, kind: int, start_ns: int, attributes: dict[str, Any], parent: HostSpan | None
    ) -> HostSpan | None:
        """Start a span under the host's current span, or under `parent` where that is in another trace."""
        above = trace.get_current_span()
        if parent and above.get_span_context().trace_id != parent.span.get_span_context().trace_id:
            above = parent.span
        span = self._tracer.start_span(
            name,
            trace.set_span_in_context(above),
            trace.SpanKind.CLIENT if kind == CLIENT else trace.SpanKind.INTERNAL,
            attributes,
            start_time=start_ns,
        )
        ids = span.get_span_context()
        # A provider that is switched off hands back no ids, or the parent's.
        return HostSpan(span) if ids.is_valid and ids.span_id != above.get_span_context().span_id else None

    def current_parent(self) -> tuple[str, bool] | None:
        """The id of the host's current span, and whether it is sampled."""
        ids = trace.get_current_span().get_span_context()
        return (f"{ids.span_id:016x}", ids.trace_flags.sampled) if ids.is_valid else None


def find_host() -> Host | None:
    provider = trace.get_tracer_provider()
    if isinstance(provider, trace.ProxyTracerProvider | trace.NoOpTracerProvider):
        return None
    return Host(provider)
