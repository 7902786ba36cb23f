"""Join the application's own tracer provider, through OpenTelemetry's public API alone.

A library may have set that provider for its own telemetry, so it gets content only where that is asked for.
"""

from typing import Any

from opentelemetry import context, trace

from swaycheck._record.host_exporters import exports_to
from swaycheck._record.otlp import (
    CLIENT,
    SCOPE,
    FinishedSpan,
    exception_attributes,
    status_message,
    without_content,
)
from swaycheck._record.settings import TracerSettings, read_settings


class HostSpan:
    """The copy of one of our steps in the host's trace. The host's sampler decides on this copy only."""

    __slots__ = ("_given", "host", "ids", "span")

    def __init__(self, host: "Host", span: trace.Span, given: dict[str, Any]) -> None:
        self.host = host
        self.span = span
        self.ids = span.get_span_context()
        self._given = given  # the attributes that it was started with

    def attach(self) -> Any:
        return context.attach(trace.set_span_in_context(self.span))

    def detach(self, token: Any) -> None:
        context.detach(token)

    def end(self, record: FinishedSpan) -> None:
        span = self.span
        if span.is_recording():
            attributes, error = record.attributes, record.error
            if not self.host.gets_content:
                attributes, error = without_content(attributes), error and (error[0], "")
            # The SDK checks each attribute that it is given, which is much of a span's cost.
            given = self._given
            span.set_attributes(
                {key: value for key, value in attributes.items() if given.get(key) is not value}
            )
            if error:
                span.set_status(trace.StatusCode.ERROR, status_message(error))
                span.add_event("exception", exception_attributes(error), record.end_ns)
        span.end(record.end_ns)


class Host:
    """The global provider, as one run finds it."""

    def __init__(self, provider: trace.TracerProvider, settings: TracerSettings) -> None:
        self._tracer = provider.get_tracer(SCOPE)
        self._hides_details = settings.detailed_names and not settings.sends_content
        self.gets_content = settings.sends_content
        self.feeds_endpoint = settings.endpoint is not None and exports_to(provider, settings.endpoint)

    def start(
        self, name: str, kind: int, start_ns: int, attributes: dict[str, Any], parent: HostSpan | None
    ) -> HostSpan | None:
        """Start a span under the host's current span, or under `parent` where that is in another trace."""
        under = context.get_current()  # or the SDK would look it up three times more
        above = trace.get_current_span(under).get_span_context()
        if parent and above.trace_id != parent.ids.trace_id:
            above, under = parent.ids, trace.set_span_in_context(parent.span)
        span_kind = trace.SpanKind.CLIENT if kind == CLIENT else trace.SpanKind.INTERNAL
        if self._hides_details:
            name = name.partition(": ")[0]
        given = attributes.copy() if self.gets_content else without_content(attributes)
        span = self._tracer.start_span(name, under, span_kind, given, start_time=start_ns)
        started = HostSpan(self, span, given)
        # A provider that is switched off hands back no ids, or the parent's.
        return started if started.ids.is_valid and started.ids.span_id != above.span_id else None

    def current_parent(self) -> tuple[str, bool] | None:
        """Return the id of the host's current span, and whether it is sampled."""
        ids = trace.get_current_span().get_span_context()
        return (f"{ids.span_id:016x}", ids.trace_flags.sampled) if ids.is_valid else None


def find_host() -> Host | None:
    provider = trace.get_tracer_provider()
    if isinstance(provider, trace.ProxyTracerProvider | trace.NoOpTracerProvider):
        return None
    return Host(provider, read_settings())
