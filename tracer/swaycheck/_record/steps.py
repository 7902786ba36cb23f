"""Runs and their steps: light spans of our own, since the SDK's alone would cost most of our CPU budget."""

import itertools
import math
import os
import random
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic_ns, time_ns
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from swaycheck._contract import names
from swaycheck._contract.secrets import holds_known_secret
from swaycheck._record.files import open_folder
from swaycheck._record.guard import guarded, report_fault
from swaycheck._record.otlp import CLIENT, INTERNAL, FinishedSpan, bare, encode_line
from swaycheck._record.settings import TracerSettings
from swaycheck._record.values import clean_text, dump, dump_data

if TYPE_CHECKING:
    from swaycheck._record.host import Host, HostSpan
    from swaycheck._record.inputs import Convert, History

StepKind = Literal["agent", "model", "tool", "retrieval", "node"]
SHORT_BYTES = 2048
_ARM, _VARIANT = names.LABEL_PREFIX + "arm", names.LABEL_PREFIX + "variant"
_PLAIN_NAME = re.compile(r"[\w.-]{0,19}|(?:chatcmpl|call|resp|fp)[_-][A-Za-z0-9]{1,64}", re.ASCII).fullmatch

# Our own generator, so that we neither disturb nor follow the agent's `random.seed`.
_random = random.Random()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_random.seed)


def new_trace_id() -> str:
    return _random.randbytes(16).hex()


class AskedCall(NamedTuple):
    """A tool call in a model's reply."""

    id: str
    name: str
    arguments: Any
    parent: "LiveStep"
    time_ns: int


class LiveRun:
    """What the steps of one execution share. A run that is not recorded has steps only for its hooks."""

    def __init__(self, settings: TracerSettings, trace_id: str, *, is_recorded: bool, in_study: bool) -> None:
        self.settings = settings
        self.trace_id = trace_id
        self.is_recorded = is_recorded
        self.in_study = in_study
        self.content = is_recorded and settings.content
        self.open = True
        self.clock_ns = time_ns() - monotonic_ns()  # the wall clock is read once, since it may be reset
        self.begun = itertools.count()  # `next` is atomic, which `+= 1` is not
        self.asked: list[AskedCall] = []  # those that no tool step has answered yet
        self.last_request_ns = 0  # to a model, while calls were waiting: those asked before it are stale
        # Spans begun for asked calls whose requests were seen before their results.
        self.early: list[tuple[AskedCall, LiveStep]] = []
        self.nodes: set[str] = set()  # the names of a graph's nodes that have started
        self.histories: dict[tuple[str, Convert | None], History] = {}  # by attribute and wire format
        self.host: Host | None = None
        self.folder = None
        if is_recorded and settings.folder:
            self.folder = open_folder(settings.folder, settings.folder_bytes)

    def emit(self, step: "LiveStep", record: FinishedSpan) -> None:
        settings, host_span = self.settings, step.host_span
        line = encode_line(record, settings.resource)
        if self.folder:
            self.folder.append(line)
        if not (host_span or settings.endpoint):
            return
        size = len(line) + step.restore_inputs(record)
        if host_span:
            token = active_step.set(None)  # the host may export here and now, which is no page read
            try:
                host_span.end(record)
            finally:
                active_step.reset(token)
            # Where the host sends to our endpoint itself, we step in only if it would thin a study.
            if host_span.host.feeds_endpoint and (not self.in_study or host_span.ids.trace_flags.sampled):
                return
        if settings.endpoint:
            from swaycheck._record.network import sender_for

            if not settings.sends_content:
                record, size = bare(record), min(size, SHORT_BYTES)
            sender_for(settings.endpoint, settings.resource).send(record, size)


class LiveStep:
    """One span in the making. No method raises, and `end` may be called more than once."""

    __slots__ = (
        "attributes",
        "detail",
        "ended",
        "host_span",
        "inner_decorator",
        "kind",
        "name",
        "operation",
        "parent",
        "parent_id",
        "run",
        "span_id",
        "start_ns",
    )

    def __init__(
        self, run: LiveRun, parent: "LiveStep | None", kind: StepKind, operation: str, name: str
    ) -> None:
        self.run = run
        self.parent = parent
        self.parent_id = parent.span_id if parent else None
        self.kind = kind
        self.operation = operation
        self.name = name  # of the agent, model or tool
        self.detail = ""  # a query or document, for detailed span names
        self.attributes: dict[str, Any] = {"gen_ai.operation.name": operation}
        self.span_id: str = ""
        self.start_ns = run.clock_ns + monotonic_ns()
        self.ended = False
        self.host_span: HostSpan | None = None
        # A decorator further in that wraps this same call, and so must add no step of its own. It is False
        # where there is none, and None where a framework started the step, so that it is not known.
        self.inner_decorator: object = None

    def begin(self) -> None:
        """Give the step its span id, and count it among the run's spans."""
        run = self.run
        next(run.begun)
        if run.host:
            self._join(run.host)
        self.span_id = f"{self.host_span.ids.span_id:016x}" if self.host_span else _random.randbytes(8).hex()

    @guarded
    def _join(self, host: "Host") -> None:
        above = self.parent.host_span if self.parent else None
        self.host_span = host.start(
            self._span_name(), self._span_kind(), self.start_ns, self.attributes, above
        )

    def set(self, key: str, value: object) -> None:
        """Record a short fact: text, a number, a flag or a list of texts. Anything else is left out."""
        if isinstance(value, str):
            self.attributes[key] = clean_name(value)
        elif type(value) is bool or (type(value) is int and abs(value) < 2**63):
            self.attributes[key] = value
        elif isinstance(value, float) and math.isfinite(value):
            self.attributes[key] = float(value)
        elif isinstance(value, list | tuple) and value:
            self.attributes[key] = [clean_name(item) for item in value if isinstance(item, str)]

    def set_content(self, key: str, value: object, *, open_objects: bool = False) -> None:
        """Record any value of the agent's, as text or JSON, unless content capture is off."""
        if self.run.content:
            try:
                self.attributes[key], cut = dump(
                    value, self.run.settings.value_bytes, open_objects=open_objects
                )
                if cut:
                    self.mark_cut(key)
            except Exception as error:
                report_fault(key, error)

    def set_data(self, key: str, data: object) -> None:
        """Record lists and dicts that are JSON data already. It is quicker than `set_content`."""
        if self.run.content and data:
            try:
                self.attributes[key], cut = dump_data(data, self.run.settings.value_bytes)
                if cut:
                    self.mark_cut(key)
            except Exception as error:
                report_fault(key, error)

    def mark_cut(self, key: str) -> None:
        """Record that an attribute's value was cut to size."""
        self.attributes[names.TRUNCATED] = True
        self.attributes[names.CUT] = sorted({key, *self.attributes.get(names.CUT, ())})

    def set_result(self, value: object) -> None:
        """Record what a tool returned."""
        self.set_content("gen_ai.tool.call.result", value, open_objects=True)

    def is_in_live_agent(self) -> bool:
        """Return whether the nearest agent has yet to end. A sub-agent may outlive its run."""
        if self.kind == "agent" or self.parent is None:
            return not self.ended
        return self.parent.is_in_live_agent()

    def within(self) -> tuple[str, ...]:
        """Return the names of the agents and graph nodes around this step and of itself, outermost first."""
        above = self.parent.within() if self.parent else ()
        return (*above, self.name) if self.kind in ("agent", "node") else above

    def enter(self) -> Any:
        """Make this the current step, until `leave` is given the token. Never hold it across a `yield`."""
        return active_step.set(self), self.host_span.attach() if self.host_span else None

    def leave(self, token: Any) -> None:
        try:
            active_step.reset(token[0])
        except ValueError:  # a coroutine that was collected, and so closed in another context
            return
        if self.host_span and token[1] is not None:
            self.host_span.detach(token[1])

    @contextmanager
    def running(self) -> Iterator[None]:
        """Make this the current step inside the block, and end it if the block raises."""
        token = self.enter()
        try:
            yield
        except BaseException as error:
            self.end(error)
            raise
        finally:
            self.leave(token)

    def end(self, error: BaseException | None = None, *, incomplete: bool = False, end_ns: int = 0) -> None:
        """Write the span. Cancellation, and a generator closed early, mark it incomplete."""
        if self.ended:
            return
        self.ended = True
        try:
            if incomplete or (error is not None and not isinstance(error, Exception)):
                self.attributes[names.INCOMPLETE] = True
            while self.parent is None and self.run.early:
                self.run.early.pop()[1].end()  # no result came, so it only groups its requests
            if self.finish() and self.run.is_recorded:
                failure = None if error is None else self._describe(error)
                self.run.emit(self, self.record(end_ns or self.run.clock_ns + monotonic_ns(), failure))
        except Exception as fault:
            report_fault("Step.end", fault)

    def finish(self) -> bool:
        """Add the last attributes, and say whether the span is wanted."""
        return True

    def restore_inputs(self, record: FinishedSpan) -> int:
        """Make a written record fit to send on, and return about how many bytes that adds."""
        return 0

    def record(self, end_ns: int, error: tuple[str, str] | None = None) -> FinishedSpan:
        return FinishedSpan(
            self.run.trace_id,
            self.span_id,
            self.parent_id,
            self._span_name(),
            self._span_kind(),
            self.start_ns,
            max(end_ns, self.start_ns),
            self.attributes,
            error,
        )

    def _span_name(self) -> str:
        name = f"{self.operation} {self.name}" if self.name else self.operation
        if self.parent is None and (arm := self.attributes.get(_ARM)):
            # A list of traces shows only this name. Arms and variants are few, as operations must be.
            variant = self.attributes.get(_VARIANT)
            return f"{name} [{arm}, {variant}]" if variant else f"{name} [{arm}]"
        return f"{name}: {self.detail}" if self.detail else name

    def _span_kind(self) -> int:
        return CLIENT if self.kind in ("model", "retrieval") else INTERNAL

    def _describe(self, error: BaseException) -> tuple[str, str] | None:
        if isinstance(error, GeneratorExit):
            return None
        kind = self.attributes["error.type"] = type(error).__name__
        if not isinstance(error, Exception):
            return kind, "cancelled"
        try:
            return kind, clean_text(str(error), SHORT_BYTES)[0] if self.run.content else ""
        except Exception:  # its own __str__ failed
            return kind, ""


active_step: ContextVar[LiveStep | None] = ContextVar("swaycheck_step", default=None)


def current_step() -> LiveStep | None:
    """Return the innermost step, or None outside a run, as in a thread that outlives its run."""
    step = active_step.get()
    return step if step is not None and (step.run.open or step.is_in_live_agent()) else None


def current_root() -> LiveStep | None:
    """Return the outermost step of the run under way, or None outside a run."""
    step = current_step()
    while step is not None and step.parent is not None:
        step = step.parent
    return step


@contextmanager
def outside_run() -> Iterator[None]:
    """Record nothing that is called inside the block."""
    token = active_step.set(None)
    try:
        yield
    finally:
        active_step.reset(token)


def clean_name(text: str) -> str:
    # Most are model and tool names, too short and plain to hide a credential.
    if type(text) is str and _PLAIN_NAME(text) and not holds_known_secret(text):
        return text
    return clean_text(str.__str__(text)[:], SHORT_BYTES)[0]
