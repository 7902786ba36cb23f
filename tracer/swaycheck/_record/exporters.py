"""Hand finished spans to the SDK's OTLP exporters."""

import logging
import os

import requests
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, SpanKind, Status, StatusCode, TraceFlags
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from swaycheck._record import otlp
from swaycheck._record.guard import warn_once
from swaycheck._record.otlp import FinishedSpan

THREAD_NAME = "swaycheck-otlp"
_JAEGER_UI = ":16686"
_GRPC_SECONDS = 60  # for a request and all its retries
_SCOPE = InstrumentationScope(otlp.SCOPE)
_SAMPLED = TraceFlags(TraceFlags.SAMPLED)
_UNSET = Status()


class _OneResource(Resource):
    __hash__ = object.__hash__  # the SDK's writes it out as JSON, twice for each span


class Exporter:
    """The exporter for an endpoint. It reads its other options from the environment."""

    def __init__(self, endpoint: str, resource: tuple[tuple[str, str], ...]) -> None:
        self._exporter = _make_exporter(endpoint)
        self._resource = _OneResource(otlp.resource_attributes(resource))

    def export(self, batch: list[FinishedSpan]) -> None:
        """Send the spans, waiting for a busy receiver. A failure is logged once."""
        try:
            result = self._exporter.export([self._readable(record) for record in batch])
        except Exception:
            result = SpanExportResult.FAILURE
        if result is not SpanExportResult.SUCCESS:
            warn_once(
                "export",
                "the OTLP receiver did not accept some spans; local files are not affected. Check that it "
                "is running, and OTEL_EXPORTER_OTLP_ENDPOINT and OTEL_EXPORTER_OTLP_PROTOCOL.",
            )

    def _readable(self, record: FinishedSpan) -> ReadableSpan:
        trace_id, error = int(record.trace_id, 16), record.error
        return ReadableSpan(
            record.name,
            SpanContext(trace_id, int(record.span_id, 16), False, _SAMPLED),
            SpanContext(trace_id, int(record.parent_id, 16), False, _SAMPLED) if record.parent_id else None,
            self._resource,
            record.attributes,
            [Event("exception", otlp.exception_attributes(error), record.end_ns)] if error else (),
            kind=SpanKind.CLIENT if record.kind == otlp.CLIENT else SpanKind.INTERNAL,
            status=Status(StatusCode.ERROR, otlp.status_message(error)) if error else _UNSET,
            start_time=record.start_ns,
            end_time=record.end_ns,
            instrumentation_scope=_SCOPE,
        )


def _make_exporter(endpoint: str) -> SpanExporter:
    protocol = _setting("PROTOCOL").lower()
    if _JAEGER_UI in endpoint:
        warn_once(
            "jaeger",
            "the OTLP endpoint has the port of Jaeger's web page, which answers OK and stores nothing. Set "
            "OTEL_EXPORTER_OTLP_ENDPOINT to an OTLP port, such as http://127.0.0.1:4318.",
        )
    exporter: SpanExporter
    if protocol == "grpc" or (not protocol and endpoint.rstrip("/").endswith(":4317")):
        try:
            from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as over_grpc
        except ModuleNotFoundError:  # the tracer was installed alone
            warn_once(
                "export",
                "no spans are sent, as gRPC needs `pip install opentelemetry-exporter-otlp-proto-grpc`. Or "
                "use the receiver's HTTP port, usually 4318. Local files are not affected.",
            )
            return SpanExporter()  # it sends nothing
        exporter = over_grpc.OTLPSpanExporter(timeout=None if _setting("TIMEOUT") else _GRPC_SECONDS)
    else:
        from opentelemetry.exporter.otlp.proto.http import trace_exporter as over_http

        if protocol not in ("", "http/protobuf"):
            warn_once("protocol", f"the OTLP protocol {protocol!r} is not supported; using http/protobuf.")
        exporter = over_http.OTLPSpanExporter(session=_patient_session())
    for name in list(logging.root.manager.loggerDict):
        if name.startswith(("opentelemetry.exporter.", "urllib3.")):
            logging.getLogger(name).addFilter(_is_not_our_retry)
    return exporter


def _setting(name: str) -> str:
    specific = os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}")
    return (specific or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")).strip()


def _patient_session() -> requests.Session | None:
    """Return a session that waits as long as `Retry-After` asks. The SDK gives up after ten seconds."""
    if any(name.startswith("OTEL_PYTHON_") and name.endswith("CREDENTIAL_PROVIDER") for name in os.environ):
        return None  # the provider brings a session of its own
    retry = Retry(
        total=7,
        read=1,  # a request that went unanswered may have been stored
        other=0,
        backoff_factor=0.5,
        allowed_methods=None,
        status_forcelist=(429, 502, 503, 504),
        raise_on_status=False,
    )
    session = requests.Session()
    session.max_redirects = 0  # a redirect would take the headers' keys to another host
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    return session


def _is_not_our_retry(record: logging.LogRecord) -> bool:
    """Filter out the exporter's log lines, so that a dead receiver costs one warning and not one per try."""
    return record.threadName != THREAD_NAME or logging.getLogger("swaycheck").isEnabledFor(logging.DEBUG)
