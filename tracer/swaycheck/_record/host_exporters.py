"""Tell whether the host's provider sends to our OTLP endpoint, which OpenTelemetry's API cannot be asked."""

import functools

# In the names of the classes that hand spans on, in the SDK and in the libraries that wrap it.
_STAGES = ("Provider", "Processor", "Exporter")


def exports_to(provider: object, endpoint: str) -> bool:
    """Return whether the provider is seen to hold an exporter for this host and port.

    A provider that cannot be seen into gets False: a span that arrives twice is better than one lost.
    """
    waiting, seen = [provider], set()
    while waiting:
        fields = getattr(waiting.pop(), "__dict__", {})
        theirs = fields.get("_endpoint")
        if isinstance(theirs, str) and _address(theirs) == _address(endpoint):
            return True
        for field in list(fields.values()):
            for part in field if isinstance(field, tuple | list) else (field,):
                kind: type = type(part)
                if _is_stage(kind) and id(part) not in seen:
                    seen.add(id(part))
                    waiting.append(part)
    return False


@functools.lru_cache(maxsize=256)
def _is_stage(kind: type) -> bool:
    return any(base.__name__.endswith(_STAGES) for base in kind.__mro__)


def _address(endpoint: str) -> str:
    """Return the host and port of a URL, or of a gRPC target, which has no scheme."""
    return endpoint.lower().split("://")[-1].partition("/")[0].replace("localhost", "127.0.0.1")
