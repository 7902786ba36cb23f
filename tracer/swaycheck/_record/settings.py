"""What the environment asks of the tracer. It is read afresh for each run."""

import os
from dataclasses import dataclass
from urllib.parse import unquote

from swaycheck._contract.secrets import remember_environment
from swaycheck._contract.version import VERSION
from swaycheck._record.guard import warn_once

DEFAULT_FOLDER = os.path.join(".swaycheck", "traces")  # noqa: PTH118
DEFAULT_FOLDER_MB = 1024
DEFAULT_VALUE_BYTES = 256 * 1024
MIN_VALUE_BYTES = 512
CONTENT_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_CONTENT_IN_SPANS = {"true", "1", "span_only", "span_and_event"}


@dataclass(frozen=True, slots=True)
class TracerSettings:
    disabled: bool
    content: bool
    sends_content: bool  # it goes to the OTLP endpoint and the host's provider too
    folder: str | None  # absolute
    folder_bytes: int | None  # None keeps every file
    value_bytes: int
    detailed_names: bool
    endpoint: str | None
    sample_rate: float
    follows_parent: bool  # a host span's sampling decision overrides the rate
    resource: tuple[tuple[str, str], ...]


_last: tuple[dict[object, object], str, TracerSettings] | None = None


def read_settings() -> TracerSettings:
    """Return the settings in force, and note the environment's credentials so that they are redacted."""
    # Comparing the whole environment with the last one is several times quicker than reading it.
    global _last  # noqa: PLW0603
    variables = getattr(os.environ, "_data", None)
    try:
        here = os.getcwd()  # noqa: PTH109
    except OSError:
        variables = None
    if type(variables) is not dict:
        return _read()
    last = _last
    if last is None or last[0] != variables or last[1] != here:
        last = _last = dict(variables), here, _read()
    return last[2]


def _read() -> TracerSettings:
    remember_environment()
    disabled = _word("OTEL_SDK_DISABLED") == "true"
    folder = os.environ.get("SWAYCHECK_DIR", DEFAULT_FOLDER)
    folder_mb = _number("SWAYCHECK_MAX_MB", DEFAULT_FOLDER_MB)
    value_bytes = _number("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", DEFAULT_VALUE_BYTES)
    value_bytes = _number("OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT", value_bytes)
    sampler, capture = _word("OTEL_TRACES_SAMPLER"), _word(CONTENT_VARIABLE)
    return TracerSettings(
        disabled=disabled,
        content=not capture or capture in _CONTENT_IN_SPANS,
        sends_content=capture in _CONTENT_IN_SPANS,
        folder=os.path.abspath(os.path.expanduser(folder)) if folder else None,  # noqa: PTH100, PTH111
        folder_bytes=int(folder_mb * 1024 * 1024) or None,
        value_bytes=max(int(value_bytes), MIN_VALUE_BYTES),
        detailed_names=_word("SWAYCHECK_SPAN_NAMES") == "detailed",
        endpoint=None if disabled else _endpoint(),
        sample_rate=_sample_rate(sampler.removeprefix("parentbased_")),
        follows_parent=sampler.startswith("parentbased_"),
        resource=_resource(),
    )


def _word(variable: str) -> str:
    return os.environ.get(variable, "").strip().lower()


def _number(variable: str, default: float) -> float:
    text = _word(variable)
    if not text:
        return default
    try:
        if 0 <= float(text) < float("inf"):
            return float(text)
    except ValueError:
        pass
    warn_once(variable, f"{variable} must be a number, 0 or more, not {text!r}; using {default:g}.")
    return default


def _sample_rate(sampler: str) -> float:
    if sampler == "traceidratio":
        return _number("OTEL_TRACES_SAMPLER_ARG", 1.0)
    return 0.0 if sampler == "always_off" else 1.0


def _endpoint() -> str | None:
    if "otlp" not in (_word("OTEL_TRACES_EXPORTER") or "otlp"):
        return None
    return _word("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or _word("OTEL_EXPORTER_OTLP_ENDPOINT") or None


def _resource() -> tuple[tuple[str, str], ...]:
    attributes = {
        "service.name": "swaycheck",
        "telemetry.sdk.language": "python",
        "telemetry.sdk.name": "swaycheck",  # "opentelemetry" is reserved for spans that its own SDK made
        "telemetry.sdk.version": VERSION,
    }
    for entry in os.environ.get("OTEL_RESOURCE_ATTRIBUTES", "").split(","):
        key, equals, value = entry.partition("=")
        if equals:
            attributes[key.strip()] = unquote(value.strip())
    if service := os.environ.get("OTEL_SERVICE_NAME"):
        attributes["service.name"] = service
    return tuple(attributes.items())
