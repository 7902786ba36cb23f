"""One attempt to hand a request to an OTLP receiver, over HTTP or gRPC.

The SDK's exporters cannot serve here. They discard the receiver's answer, so spans that it rejects count
as sent, as does a redirect or a web page. Their failures carry no cause, so a request that is too large
cannot be told from any other and halved.
"""

import gzip
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Protocol
from urllib.parse import SplitResult, unquote, urlsplit

import grpc
import requests
from google.protobuf.message import DecodeError
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.collector.trace.v1.trace_service_pb2_grpc import TraceServiceStub
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from swaycheck._contract.secrets import is_secret_parameter, remember_secret
from swaycheck_analyzers._base.errors import InputError

_TIMEOUT_SECONDS = 60
_GRPC_PORT = 4317
_TRACES_PATH = "/v1/traces"
_PROTOBUF = "application/x-protobuf"
_ADDRESS_HINT = "Give an OTLP receiver, such as http://127.0.0.1:4318 or grpc://127.0.0.1:4317."
_ACCESS_HINT = (
    "Give credentials in OTEL_EXPORTER_OTLP_HEADERS, as NAME=VALUE. "
    "They are not sent if OTEL_EXPORTER_OTLP_ENDPOINT names another host."
)
_HINTS: dict[int | str, str] = {
    **dict.fromkeys((401, 403, "UNAUTHENTICATED", "PERMISSION_DENIED"), _ACCESS_HINT),
    **dict.fromkeys((500, "INTERNAL", "RESOURCE_EXHAUSTED"), "Check its log and its limits."),
}
# What the OTLP specification calls retryable.
_RETRY_HTTP = frozenset({429, 502, 503, 504})
_RETRY_GRPC = frozenset(
    {"ABORTED", "CANCELLED", "DATA_LOSS", "DEADLINE_EXCEEDED", "OUT_OF_RANGE", "UNAVAILABLE"}
)


class BusyError(Exception):
    """The same request may succeed later; `delay_seconds` is how long the receiver asked us to wait."""

    def __init__(self, reason: str, delay_seconds: float = 0) -> None:
        super().__init__(reason)
        self.delay_seconds = delay_seconds


class TooLargeError(Exception):
    """A smaller request may succeed."""


class Receiver(Protocol):
    def send(self, request: ExportTraceServiceRequest) -> ExportTraceServiceResponse:
        """Raise `BusyError`, `TooLargeError`, or `InputError` when trying again cannot help."""

    def close(self) -> None: ...


def connect(url: str) -> Receiver:
    """Return the receiver at `url`. The scheme gives the protocol, or else the variable or the port."""
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError as error:
        raise InputError(f"this is not a valid URL. {_ADDRESS_HINT}") from error
    if parts.scheme not in {"http", "https", "grpc", "grpcs"} or not parts.hostname:
        raise InputError(f"this is not an http, https, grpc or grpcs URL. {_ADDRESS_HINT}")
    protocol = _setting("PROTOCOL") or ("grpc" if port == _GRPC_PORT else "http")
    if parts.scheme.startswith("grpc") or (protocol == "grpc" and not parts.path.strip("/")):
        return _Grpc(parts)
    return _Http(parts)


class _Http:
    def __init__(self, url: SplitResult) -> None:
        self._url = url._replace(path=url.path.rstrip("/").removesuffix(_TRACES_PATH) + _TRACES_PATH).geturl()
        self._gzip = _setting("COMPRESSION") == "gzip"
        self._headers = {**_headers(url), "content-type": _PROTOBUF}
        if self._gzip:
            self._headers["content-encoding"] = "gzip"
        self._authority, certificate, key = _tls_files()
        self._session = requests.Session()
        self._session.cert = (certificate, key) if certificate and key else certificate

    def send(self, request: ExportTraceServiceRequest) -> ExportTraceServiceResponse:
        body = request.SerializeToString()
        try:
            response = self._session.post(
                self._url,
                data=gzip.compress(body, 1) if self._gzip else body,
                headers=self._headers,
                timeout=_TIMEOUT_SECONDS,
                verify=self._authority or True,
                # A redirect turns into a GET, and would take our headers to another host.
                allow_redirects=False,
            )
        except requests.exceptions.SSLError as error:
            raise InputError(
                "the TLS handshake failed. Use http:// if the receiver has no TLS, or name its "
                "certificate authority's file in OTEL_EXPORTER_OTLP_CERTIFICATE."
            ) from error
        except requests.RequestException as error:
            # The library's own text can repeat the URL's password.
            raise BusyError(f"no answer over HTTP ({type(error).__name__})") from error
        if 200 <= response.status_code < 300:
            return _acknowledgement(response)
        raise _refusal(response)

    def close(self) -> None:
        self._session.close()


def _acknowledgement(response: requests.Response) -> ExportTraceServiceResponse:
    content_type = response.headers.get("content-type", "")
    # Jaeger's UI port answers any path with its page and status 200.
    if "html" in content_type:
        raise InputError(f"the answer was a web page, so nothing was stored. {_ADDRESS_HINT}")
    try:
        return ExportTraceServiceResponse.FromString(response.content if _PROTOBUF in content_type else b"")
    except DecodeError as error:
        raise InputError(f"the answer was not OTLP. {_ADDRESS_HINT}") from error


def _refusal(response: requests.Response) -> Exception:
    try:
        detail = Status.FromString(response.content).message
    except DecodeError:
        detail = response.text
    reason = f"HTTP {response.status_code} {(detail or response.reason).strip()[:200]!r}"
    # The Collector says 400 where others say 413.
    if response.status_code == 413 or "body too large" in reason:
        return TooLargeError(reason)
    if response.status_code in _RETRY_HTTP:
        return BusyError(reason, _retry_after(response.headers.get("retry-after", "")))
    hint = _HINTS.get(response.status_code, _ADDRESS_HINT)
    return InputError(f"the receiver answered {reason}. {hint}")


def _retry_after(header: str) -> float:
    try:
        return Retry().parse_retry_after(header)
    except InvalidHeader:
        return 0


def _retry_delay(error: grpc.RpcError) -> float | None:
    """Return the seconds that a gRPC receiver asked us to wait, or None."""
    asked = RetryInfo()
    with suppress(DecodeError):
        trailers = dict(error.trailing_metadata() or ())
        details = Status.FromString(trailers.get("grpc-status-details-bin", b"")).details
        if any(detail.Unpack(asked) for detail in details):
            return float(asked.retry_delay.ToTimedelta().total_seconds())
    return None


class _Grpc:
    def __init__(self, url: SplitResult) -> None:
        if url.username or url.password:
            raise InputError(f"gRPC takes no user name or password in the URL. {_ACCESS_HINT}")
        self._metadata = tuple(_headers(url).items())
        secure = url.scheme.endswith("s")
        target = url.netloc if url.port else f"{url.netloc}:{443 if secure else _GRPC_PORT}"
        compression = grpc.Compression.Gzip if _setting("COMPRESSION") == "gzip" else None
        if secure:
            authority, certificate, key = (Path(name).read_bytes() if name else None for name in _tls_files())
            credentials = grpc.ssl_channel_credentials(authority, key, certificate)
            self._channel = grpc.secure_channel(target, credentials, compression=compression)
        else:
            self._channel = grpc.insecure_channel(target, compression=compression)
        self._export = TraceServiceStub(self._channel).Export  # type: ignore[no-untyped-call]

    def send(self, request: ExportTraceServiceRequest) -> ExportTraceServiceResponse:
        try:
            response: ExportTraceServiceResponse = self._export(
                request, metadata=self._metadata, timeout=_TIMEOUT_SECONDS
            )
        except grpc.RpcError as error:
            code, detail = error.code().name, error.details() or ""
            reason = f"gRPC {code} {detail[:200]!r}"
            if code == "RESOURCE_EXHAUSTED" and "larger than max" in detail:
                raise TooLargeError(reason) from error
            delay = _retry_delay(error)
            # A receiver that is out of quota for good names no delay.
            if code in _RETRY_GRPC or (code == "RESOURCE_EXHAUSTED" and delay is not None):
                raise BusyError(reason, delay or 0) from error
            hint = _HINTS.get(code, _ADDRESS_HINT)
            raise InputError(f"the receiver answered {reason}. {hint}") from error
        return response

    def close(self) -> None:
        self._channel.close()


def _setting(name: str) -> str:
    specific = os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}")
    return (specific or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")).strip()


def _headers(url: SplitResult) -> dict[str, str]:
    """Return the environment's headers, unless they belong to an endpoint on another host."""
    owner = re.match(r"(?:\w+://)?(?:[^/]*@)?(\[.*\]|[^:/]+)", _setting("ENDPOINT").lower())
    if owner and owner[1].strip("[]") != url.hostname:
        return {}
    # The SDK's parser skips a malformed entry and logs it, secret included.
    headers = {}
    for number, entry in enumerate(_setting("HEADERS").split(","), 1):
        name, equals, value = (unquote(part).strip() for part in entry.partition("="))
        if equals and re.fullmatch(r"[A-Za-z0-9_.-]+", name) and value.isascii() and value.isprintable():
            headers[name.lower()] = value
            if is_secret_parameter(name):
                remember_secret(value.rpartition(" ")[2])  # a refusal may repeat it
        elif entry.strip():
            raise InputError(f"entry {number} of OTEL_EXPORTER_OTLP_HEADERS is not NAME=VALUE in ASCII.")
    return headers


def _tls_files() -> list[str | None]:
    names = ("CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY")
    for name in names:
        if (path := _setting(name)) and not (Path(path).is_file() and os.access(path, os.R_OK)):
            raise InputError(f"OTEL_EXPORTER_OTLP_{name} names {path}, which is not a readable file.")
    return [_setting(name) or None for name in names]
