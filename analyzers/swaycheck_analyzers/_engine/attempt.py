"""What a worker does when asked: inspect the user's code, or make one attempt at a job."""

import asyncio
import inspect
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

import swaycheck
from swaycheck._contract.hooks import hooked
from swaycheck._contract.recording import CONTENT_VARIABLE, flush, recording_to, records_content
from swaycheck._contract.secrets import redact, redact_data, remember_environment
from swaycheck._contract.spoiling import is_spoilt, watch_for_spoiling
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._engine.blocking import BlockHook, disable_tools, stop_call
from swaycheck_analyzers._engine.code_files import CodeFingerprint, files_read, watch_files
from swaycheck_analyzers._engine.failures import trouble_of
from swaycheck_analyzers._engine.jobs import CountingHook, Job, Reply, Setup, write_reply
from swaycheck_analyzers._engine.mcp_guard import guard_mcp, take_refusal
from swaycheck_analyzers._engine.output import remember_credentials
from swaycheck_analyzers._engine.remote import AgentUnreachableError
from swaycheck_analyzers._engine.user_code import imported_since, last_import, loaded_modules, resolve

if TYPE_CHECKING:
    from swaycheck_analyzers._engine.own_spans import OwnSpans

_MAX_ERROR_CHARACTERS = 500
Signatures = Mapping[str, inspect.Signature | None]  # by target


@dataclass(frozen=True, slots=True)
class Inspection:
    """What importing the user's code showed."""

    signatures: Signatures
    own_files: dict[str, str]  # by module
    code: dict[str, str]  # their hashes
    environment: dict[str, str]  # variables that the import set, which libraries may read as they load


def inspect_code(setup: Setup) -> Inspection | InputError:
    """Import everything that the jobs will call, and call nothing."""
    before = dict(os.environ)
    try:
        setup.given.install()
        signatures = {target: _plain_signature(resolve(target)) for target in setup.targets}
        if setup.reset:
            resolve(setup.reset)
        disable_tools(setup.block, setup.targets)
        for remote in setup.remotes:
            remote.inspect(Path(setup.code_folder))
        if own_spans := _own_spans(setup):
            own_spans.inspect()
    except InputError as error:
        remember_environment()
        return InputError(redact(str(error)))
    if not records_content():
        return InputError(
            f"{CONTENT_VARIABLE} keeps answers out of traces, and a study needs them. Unset it."
        )
    changed = {name: value for name, value in os.environ.items() if before.get(name) != value}
    _, own_files = loaded_modules(setup.targets, sys.modules)
    return Inspection(signatures, own_files, CodeFingerprint(own_files).hashes | _scripts(setup), changed)


def _scripts(setup: Setup) -> dict[str, str]:
    folder = Path(setup.code_folder)
    return {name: digest for one in setup.remotes for name, digest in one.script_hashes(folder).items()}


def _own_spans(setup: Setup) -> "OwnSpans | None":
    if setup.traces is None:
        return None
    # It loads the readers, which no other worker needs.
    from swaycheck_analyzers._engine.own_spans import OwnSpans

    return OwnSpans(setup.traces, Path(setup.code_folder), setup.traces_delay)


def _traced_agent(setup: Setup, job: Job) -> Callable[..., Any]:
    if job.remote:
        function = job.remote.as_function(Path(setup.code_folder), has_spans=setup.traces is not None)
        return swaycheck.agent(function, name=job.target)
    target = resolve(job.target)
    return swaycheck.agent(job.wrapper(target) if job.wrapper else target)


def _plain_signature(function: Callable[..., Any]) -> inspect.Signature | None:
    """Return a signature without annotations and default values, which the parent could not unpickle."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return inspect.Signature(
        [p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else None) for p in parameters]
    )


def attempt_job(setup: Setup, job: Job, folder: Path) -> None:
    """Leave the trace and the reply in `folder`, where they outlive a killed parent."""
    watch_for_spoiling(folder)
    remember_credentials(job.kwargs)
    if not job.remote:
        os.environ["SWAYCHECK_DIR"] = str(folder)  # for programs that the agent starts
    own_spans, recording, scripts = _own_spans(setup) if job.remote else None, None, _scripts(setup)
    hooks = (BlockHook(setup.block), *job.hooks) if setup.block else job.hooks
    watch_files()
    started, is_set_up = time.monotonic(), False
    last_planned = None  # any later module is imported by the run itself
    try:
        guard_mcp(setup.block, stop_call)  # first, as an agent may list its tools while it is imported
        setup.given.install()
        agent = _traced_agent(setup, job)
        for reference in setup.targets:
            resolve(reference)  # a blocked tool may be in any of their modules
        disable_tools(setup.block, setup.targets)
        last_planned = last_import()
        if setup.reset:
            run_to_end(resolve(setup.reset)())
        started, is_set_up = time.monotonic(), True
        with (
            recording_to(folder) as recording,
            swaycheck.labels(**{**job.labels, "run": job.id}),
            hooked(*hooks),
        ):
            result = run_to_end(agent(*job.args, **job.kwargs))
        reply = Reply(status="ok", result=_as_json(result) if job.keeps_result else None)
    except BaseException as error:  # an agent's sys.exit is a failed run too
        remember_environment()
        print(traceback.format_exc(), file=sys.stderr)
        trouble, retry_after = trouble_of(error) if is_set_up else ("setup", None)
        if isinstance(error, AgentUnreachableError):
            trouble = "unreachable"
        described = redact("".join(traceback.format_exception_only(error)).strip())
        described = described[:_MAX_ERROR_CHARACTERS].encode(errors="replace").decode()
        reply = Reply(status="failed", error=described, trouble=trouble, retry_after=retry_after)
    if refusal := take_refusal():
        reply = Reply(status="failed", error=redact(refusal), trouble="block")
    if is_spoilt(folder):
        reply = Reply(status="interrupted", error="part of a run could not be written", trouble="machine")
    counts = {k: v for hook in hooks if isinstance(hook, CountingHook) for k, v in hook.counts().items()}
    seconds = round(time.monotonic() - started, 4)
    if own_spans and recording and reply.trouble in {None, "server_error"}:
        own_spans.keep(recording.trace_ids[0], folder)
    files = scripts | files_read(
        Path(setup.code_folder), sorted(imported_since(last_planned)) if last_planned else ()
    )
    write_reply(folder, msgspec.structs.replace(reply, seconds=seconds, counts=counts, files=files))
    flush()


def run_to_end(result: Any) -> Any:
    """Return an agent's whole result: a coroutine is awaited, and a stream is drained."""
    if inspect.isawaitable(result) or inspect.isasyncgen(result):
        return asyncio.run(_finish_async(result))
    return list(result) if isinstance(result, Iterator) else result


async def _finish_async(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else [item async for item in result]


def _as_json(result: Any) -> Any:
    def plain(value: Any) -> Any:
        for method in ("model_dump", "tolist"):
            if hasattr(value, method):
                return getattr(value, method)()
        return str(value)

    try:
        return redact_data(msgspec.json.decode(msgspec.json.encode(result, enc_hook=plain)))
    except Exception:  # whatever the agent returned, its run has finished
        return redact(str(result)).encode(errors="replace").decode()
