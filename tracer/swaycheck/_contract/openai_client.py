"""The client through which swaycheck's own code calls a model. A key goes only to the host it belongs to."""

import os
import re
from typing import Any
from urllib.parse import urlsplit

import openai

from swaycheck._contract.model_errors import AuthenticationError
from swaycheck._contract.secrets import remember_secret


def openai_client(base_url: str | None, api_key_env: str | None = None, **options: Any) -> openai.OpenAI:
    """Return a client for `base_url`, or else for `OPENAI_BASE_URL`, or else for OpenAI.

    The key is in the variable that `api_key_env` names. Without one, `OPENAI_API_KEY` is sent only to the
    server that the environment names. No other server gets its organisation, project or headers.
    """
    own_url = os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
    url = base_url or own_url
    is_own = _origin(url) == _origin(own_url)
    variable = api_key_env or ("OPENAI_API_KEY" if is_own else "")
    key = os.environ.get(variable, "").strip()
    if not key and (api_key_env or (is_own and _origin(url)[1] == "api.openai.com")):
        raise AuthenticationError(f"{variable} is not set. Set it, or name another as `api_key_env`.")
    remember_secret(key)
    key = key or "unused"  # local servers need none, but the client insists on one
    if not is_own:
        custom = re.findall(r"(?m)^\s*([^:\s]+)\s*:", os.environ.get("OPENAI_CUSTOM_HEADERS", ""))
        omitted = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *custom], openai.Omit())
        options["default_headers"] = omitted | {"Authorization": f"Bearer {key}"}
    return openai.OpenAI(base_url=url, api_key=key, **options)


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
