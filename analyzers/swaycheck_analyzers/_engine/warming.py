"""Work that libraries put off until their first use, done once in the template and not in every run.

Nothing here opens a connection or runs the user's code, and each run gets a copy of its own.
"""

import contextlib
import os
import ssl
import sys
from collections.abc import Collection
from typing import Any
from unittest.mock import patch

from swaycheck._contract.secrets import redact
from swaycheck_analyzers._engine.user_code import library_roots

_COMPLETION = {
    "id": "",
    "object": "chat.completion",
    "created": 0,
    "model": "",
    "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": ""}}],
    "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
}


def warm_up(imported: Collection[str]) -> None:
    """Prepare those of the newly imported libraries whose first use is dear."""
    library_roots()
    redact("password=compiles-the-rules")
    for library, prepare in (("openai", _rehearse), ("httpx", _load_roots), ("httpx2", _load_roots)):
        if library in imported:
            with contextlib.suppress(Exception):  # each run then does the work itself
                prepare(sys.modules[library])


def _rehearse(openai: Any) -> None:
    """Call a stand-in transport, which resolves the SDK's type hints and builds its schemas."""
    httpx = sys.modules[openai.DefaultHttpxClient.__base__.__module__.partition(".")[0]]
    transport = httpx.MockTransport(lambda _: httpx.Response(200, json=_COMPLETION))
    with httpx.Client(transport=transport, trust_env=False) as http:
        client = openai.OpenAI(api_key="none", base_url="http://localhost:0", http_client=http)
        for _ in range(10):  # until the interpreter has specialised the code
            client.chat.completions.create(model="", messages=[{"role": "user", "content": ""}]).model_dump()


def _load_roots(httpx: Any) -> None:
    """Keep one unused TLS context for a run's first client, as reading the root certificates takes 20 ms."""
    create = ssl.create_default_context
    with patch.object(ssl, "create_default_context") as asked:
        httpx.create_ssl_context()
    args, kwargs = asked.call_args
    spare = [(_sources(args, kwargs), create(*args, **kwargs))]

    def create_default_context(*args: Any, **kwargs: Any) -> ssl.SSLContext:
        with contextlib.suppress(OSError, IndexError):
            if spare[0][0] == _sources(args, kwargs):
                return spare.pop()[1]
        return create(*args, **kwargs)

    ssl.create_default_context = create_default_context


def _sources(args: object, kwargs: dict[str, Any]) -> object:
    """Return all that decides what a new context holds. Raises OSError unless it names its certificates."""
    file = os.stat(kwargs.get("cafile") or "")  # noqa: PTH116
    return args, kwargs, file.st_ino, file.st_ctime_ns, ssl.SSLContext, os.environ.get("SSLKEYLOGFILE")
