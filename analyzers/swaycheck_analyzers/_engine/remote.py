"""An agent that is no Python function of ours to call: one behind a URL, or a command."""

import hashlib
import os
import shlex
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from string import Template
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta

from swaycheck._contract.model_errors import AuthenticationError
from swaycheck._contract.recording import handed_over
from swaycheck._contract.secrets import is_secret_parameter, redact, remember_secret, without_secrets
from swaycheck_analyzers._base.errors import InputError

_SCRIPT_SUFFIXES = frozenset({".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".sh", ".php", ".go", ".jar"})
_SHOWN_CHARACTERS = 200


class AgentFailedError(Exception):
    """The agent itself failed, as a function does that raises."""


class AgentUnreachableError(Exception):
    """No reply came from the agent's URL."""


class RemoteAgent(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The `agent` table of a study file."""

    url: str | None = None
    body: dict[str, Any] = {}
    headers: dict[str, str] = {}  # in which ${NAME} is an environment variable
    command: tuple[Annotated[str, Meta(min_length=1)], ...] = ()

    def __str__(self) -> str:
        shown = without_secrets(self.url.partition("?")[0] if self.url else list(self.command))
        return shown if isinstance(shown, str) else shlex.join(shown)

    def check(self, file: Path) -> None:
        """Refuse a table that describes no one way to call the agent."""
        if bool(self.url) == bool(self.command) or (self.command and (self.body or self.headers)):
            raise InputError(f"{file}: `agent` takes either `url` with `body` and `headers`, or `command`.")
        if self.url is None:
            return
        if not is_web_address(self.url):
            raise InputError(f'{file}: `agent.url` must be an address such as "http://127.0.0.1:8000/ask".')
        for name, value in self.headers.items():
            if is_secret_parameter(name) and not Template(value).get_identifiers():
                raise InputError(
                    f"{file}: the header {name} would keep a key in this file. Name the environment "
                    'variable that holds it, as in "Bearer ${AGENT_KEY}".'
                )

    def inspect(self, folder: Path) -> None:
        """Refuse an agent that cannot be called from this machine. It is not called."""
        self._filled_headers()
        for program in self.command[:1]:
            if not shutil.which(folder / program if os.sep in program else program):
                raise InputError(
                    f'`agent.command`: there is no program "{program}" on the PATH, or by that path from '
                    f'{folder}. Give each argument on its own, as in ["node", "agent.js"].'
                )

    def script_hashes(self, folder: Path) -> dict[str, str]:
        """Return the hash of each script that the command names."""
        return {
            name: hashlib.sha256((folder / name).read_bytes()).hexdigest()[:16]
            for name in self.command
            if Path(name).suffix in _SCRIPT_SUFFIXES and os.path.isfile(folder / name)  # noqa: PTH113
        }

    def as_function(self, folder: Path, *, has_spans: bool) -> Callable[..., str]:
        """Return the function to trace: it takes a command's prompt, or the keys of a URL's body."""

        def agent(*prompt: str, **body: Any) -> str:
            with handed_over(has_spans=has_spans) as parent:
                return (
                    self._post(self.url, body, parent) if self.url else self._run(prompt[0], folder, parent)
                )

        return agent

    def _run(self, prompt: str, folder: Path, traceparent: str) -> str:
        done = subprocess.run(
            self.command,
            input=prompt.encode(),
            stdout=subprocess.PIPE,
            cwd=folder,
            env=os.environ | {"TRACEPARENT": traceparent, "TRACESTATE": ""},
            check=False,
        )
        if done.returncode:
            raise AgentFailedError(f"{self} exited with {done.returncode}")
        return done.stdout.decode(errors="replace").strip()

    def _post(self, url: str, body: dict[str, Any], traceparent: str) -> str:
        import requests

        headers = {"content-type": "application/json", **self._filled_headers(), "traceparent": traceparent}
        try:
            # A redirect turns into a GET, and would take the headers to another host.
            reply = requests.post(url, msgspec.json.encode(body), headers=headers, allow_redirects=False)
        except requests.exceptions.ChunkedEncodingError:
            raise AgentFailedError(f"{self} broke off its reply") from None
        except requests.RequestException as error:  # whose text can repeat the URL's password
            raise AgentUnreachableError(f"no answer from {self} ({type(error).__name__})") from None
        content_type = reply.headers.get("content-type", "").lower()
        if "charset" not in content_type:
            reply.encoding = "utf-8"
        if reply.status_code >= 300:
            said = f"{self} answered HTTP {reply.status_code}: {redact(reply.text)[:_SHOWN_CHARACTERS]}"
            if reply.status_code == 401:
                raise AuthenticationError(said)
            # 500 is how a service says that the agent raised, which a retry would hide.
            if reply.status_code == 500:
                raise AgentFailedError(said)
            raise requests.HTTPError(said, response=reply)
        is_quoted = "application/json" in content_type and reply.text.startswith('"')
        return str(reply.json()) if is_quoted else reply.text

    def _filled_headers(self) -> dict[str, str]:
        filled = {}
        for name, written in self.headers.items():
            template = Template(written)
            for variable in template.get_identifiers():
                if not os.environ.get(variable):
                    raise InputError(f"`agent.headers`: {name} needs the environment variable {variable}.")
                remember_secret(os.environ[variable].strip())
            filled[name] = value = template.safe_substitute(os.environ).strip()
            if not (value.isascii() and value.isprintable()):
                raise InputError(f"`agent.headers`: {name} must be one line of ASCII.")
        return filled


def is_web_address(text: str) -> bool:
    """Return whether a text is an HTTP URL with a host."""
    try:
        parts = urlsplit(text)
        return parts.scheme in {"http", "https"} and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
