"""The records that the job engine takes and gives. Workers import this, so it stays light."""

import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import msgspec

from swaycheck._contract.hooks import Hook
from swaycheck_analyzers._base.stored import write_whole
from swaycheck_analyzers._engine.given import GivenCode
from swaycheck_analyzers._engine.remote import RemoteAgent
from swaycheck_analyzers._read.steps import Usage

_REPLY_FILE = "reply.json"
LOG_FILE = "redacted.log"

Isolation = Literal["fork", "spawn", "none"]
# Why an attempt failed through no fault of the agent. Any other error is the agent's own, and final.
Trouble = Literal[
    "rate_limit", "unreachable", "server_error", "refused", "setup", "block", "cluster", "machine"
]


class CountingHook(Hook):
    """A hook whose counts are kept with its job's outcome."""

    def counts(self) -> Mapping[str, int]:
        """Return what happened during the job, by name."""
        return {}


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """One traced call, made in another process. Everything in it must pickle."""

    id: str  # the same whatever the seed, so that a finished job is known again
    target: str  # "module:name" of a sync or async callable, decorated or not; or the name of `remote`
    remote: RemoteAgent | None = None
    args: tuple[Any, ...] = ()
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)  # `run` is added, holding the id
    hooks: tuple[Hook, ...] = ()  # the first is nearest the agent
    wrapper: Callable[[Callable[..., Any]], Callable[..., Any]] | None = None  # applied to the target
    private: str | None = None  # a tool's result that holds this text is never shared with another job
    keeps_result: bool = False  # in the ledger, redacted, for a later stage


@dataclass(frozen=True, slots=True, kw_only=True)
class Setup:
    """The user's code, and what holds for every job that runs it."""

    code_folder: str  # goes first on the import path
    targets: tuple[str, ...]  # imported once beforehand, so that a fault shows before money is spent
    given: GivenCode = field(default_factory=GivenCode)
    isolation: Isolation = "fork"
    reset: str | None = None  # "module:name", called before each job
    block: tuple[str, ...] = ()  # tools that must never run
    timeout: float = 600  # seconds for one attempt
    remotes: tuple[RemoteAgent, ...] = ()  # those that any job calls
    traces: str | None = None  # the folder or Jaeger in which their own spans will be
    traces_delay: float = 0  # seconds from an answer until they are there


class Reply(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a worker says of one attempt."""

    status: Literal["ok", "failed", "late", "interrupted"]
    result: Any = None  # the return value, as JSON
    error: str | None = None
    trouble: Trouble | None = None
    retry_after: float | None = None  # seconds, as the server asked
    seconds: float | None = None
    counts: dict[str, int] = {}
    files: dict[str, str] = {}  # see `code_files.files_read`


class Outcome(Reply, frozen=True, kw_only=True, omit_defaults=True):
    """One attempt, as the ledger keeps it. Each finished job has exactly one that is final."""

    job: str
    attempt: str  # names its trace and its log
    final: bool
    usage: tuple[Usage, ...] = ()

    @property
    def billed(self) -> list[Usage]:
        """The usage that was paid for, without refused calls. In a good run, a missing count is unknown."""
        return [u for u in self.usage if self.status == "ok" or u.input_tokens or u.output_tokens]


def write_reply(folder: Path, reply: Reply) -> None:
    """Leave the reply in its attempt's folder, whole or not at all."""
    write_whole(folder / _REPLY_FILE, msgspec.json.encode(reply))


def read_reply(folder: Path) -> Reply | None:
    """Return the reply in an attempt's folder, or None if the attempt was cut off."""
    try:
        return msgspec.json.decode((folder / _REPLY_FILE).read_bytes(), type=Reply)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def file_stem(job_id: str) -> str:
    """Return a readable file name that is safe anywhere, and differs for ids that differ only in case.

    A resumed study finds its recorded evidence by it, so the formula is fixed.
    """
    readable = re.sub(r"[^A-Za-z0-9]+", "-", job_id).strip("-")[:60]
    return f"{readable or 'job'}-{hashlib.sha256(job_id.encode(errors='replace')).hexdigest()[:8]}"
