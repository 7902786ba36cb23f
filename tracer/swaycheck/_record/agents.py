"""Start runs and sub-agents, and note what they cite."""

import dataclasses
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import msgspec

from swaycheck._contract import names
from swaycheck._contract.hooks import active_hooks
from swaycheck._contract.secrets import MARKER, holds_secret
from swaycheck._record import unpatched
from swaycheck._record.guard import guarded, warn_once
from swaycheck._record.labels import as_labels, current_labels
from swaycheck._record.otlp import encode_line
from swaycheck._record.settings import read_settings
from swaycheck._record.steps import LiveRun, LiveStep, clean_name, current_root, current_step, new_trace_id
from swaycheck._record.values import dump

if TYPE_CHECKING:
    from swaycheck._record.files import TraceFolder
    from swaycheck._record.host import Host

_MAX_LABELS = 64
_STUDY_LABELS = {"study", "scenario", "pair", "arm", "repeat", "level", "paraphrase", "run", "variant"}
_MAX_CITED = 2000
_ENVELOPE_BYTES = 80


@dataclasses.dataclass(slots=True)
class Recording:
    """Where a study's runs go, and the trace ids of those started so far."""

    folder: str
    trace_ids: list[str] = dataclasses.field(default_factory=list)


active_recording: ContextVar[Recording | None] = ContextVar("swaycheck_recording", default=None)


class AgentStep(LiveStep):
    __slots__ = ("cited", "full_folder", "labels")

    def __init__(self, run: LiveRun, parent: LiveStep | None, name: str) -> None:
        super().__init__(run, parent, "agent", "invoke_agent", clean_name(name))
        above = nearest_agent(parent)
        self.labels: dict[str, str] = {**(above.labels if above else {}), **current_labels()}
        self.cited: dict[str, None] | None = None
        self.full_folder: TraceFolder | None = None  # the one that had no room for this run
        self.attributes["gen_ai.agent.name"] = self.name
        self.write_labels()

    def write_labels(self) -> None:
        for key in sorted(self.labels, key=lambda key: key not in _STUDY_LABELS)[:_MAX_LABELS]:
            value = self.labels[key]
            self.set(names.LABEL_PREFIX + clean_name(key), MARKER if holds_secret(key, value) else value)
        if len(self.labels) > _MAX_LABELS:
            self.mark_cut(names.LABEL_PREFIX + "*")
            warn_once("labels", f"only {_MAX_LABELS} labels of a run are recorded; the rest are dropped.")

    def set_result(self, value: object) -> None:
        if value is not None:
            self.set_message("gen_ai.output.messages", "assistant", value)

    @guarded
    def set_message(self, key: str, role: str, value: object) -> None:
        if not self.run.content:
            return
        limit = room = self.run.settings.value_bytes
        while True:
            text, cut = dump(value, room - _ENVELOPE_BYTES, open_objects=role == "assistant")
            encoded = msgspec.json.encode([{"role": role, "parts": [{"type": "text", "content": text}]}])
            if len(encoded) <= limit or room < 2 * _ENVELOPE_BYTES:
                break
            room = room * 2 // 3  # escaping made it longer
        self.attributes[key] = encoded.decode()
        if cut:
            self.mark_cut(key)

    def finish(self) -> bool:
        if self.cited is not None and self.run.content:
            self.attributes[names.CITED] = list(self.cited)[:_MAX_CITED]
            if len(self.cited) > _MAX_CITED:
                self.mark_cut(names.CITED)
        if self.parent is None:
            self.run.open = False
            self.attributes[names.SPAN_COUNT] = next(self.run.begun)
            if unpatched.libraries:
                self.attributes[names.UNPATCHED] = sorted(unpatched.libraries)
        return True


def nearest_agent(step: LiveStep | None) -> AgentStep | None:
    while step is not None and not isinstance(step, AgentStep):
        step = step.parent
    return step


@guarded
def start_agent(name: str, given: object) -> AgentStep | None:
    """Start a sub-agent, or a run if none is under way. None means that tracing is off."""
    parent = current_step()
    run = parent.run if parent else _new_run()
    if run is None:
        return None
    step = AgentStep(run, parent, name)
    if parent is None:
        step.attributes |= {names.ROOT: True, names.FORMAT: names.TRACE_FORMAT}
        if not run.content:
            step.attributes[names.NO_CONTENT] = True
    step.begin()
    if given is not None:
        step.set_message("gen_ai.input.messages", "user", given)
    if parent is None:
        _join_host(step)
        _write_start_record(step, starts_run=True)
    return step


def _new_run() -> LiveRun | None:
    settings = read_settings()
    recording, labels = active_recording.get(), current_labels()
    if recording:
        settings = dataclasses.replace(settings, folder=recording.folder, folder_bytes=None)
    elif settings.disabled:
        return (
            LiveRun(settings, new_trace_id(), is_recorded=False, in_study=False)
            if active_hooks.get()
            else None
        )
    trace_id, host = new_trace_id(), None if settings.disabled else _find_host()
    in_study = bool(recording) or "study" in labels or "arm" in labels
    above = host.current_parent() if host and settings.follows_parent else None
    sampled = above[1] if above else int(trace_id[16:], 16) < settings.sample_rate * 2**64
    run = LiveRun(settings, trace_id, is_recorded=in_study or sampled, in_study=in_study)
    if run.is_recorded:
        run.host = host
        if settings.endpoint and not _start_sender(settings.endpoint, settings.resource):
            run.settings = dataclasses.replace(settings, endpoint=None)
    return run


def _find_host() -> "Host | None":
    """Return the application's tracer provider, if any, without being the first to import OpenTelemetry."""
    if "opentelemetry.trace" not in sys.modules:
        return None
    from swaycheck._record import host

    return host.find_host()


@guarded
def _start_sender(endpoint: str, resource: tuple[tuple[str, str], ...]) -> object:
    """Load the exporter now, and not in the middle of a step or while the interpreter is closing."""
    from swaycheck._record.network import sender_for

    return sender_for(endpoint, resource)


def _join_host(root: AgentStep) -> None:
    """Settle the run's trace id, which is the host's if the host traces it too."""
    run = root.run
    if run.host and root.host_span:
        run.trace_id = f"{root.host_span.ids.trace_id:032x}"
        root.parent_id = above[0] if (above := run.host.current_parent()) else None
    else:
        run.host = None
    if recording := active_recording.get():
        recording.trace_ids.append(run.trace_id)


def _write_start_record(root: AgentStep, *, starts_run: bool) -> None:
    """Write the start record, by which a run that never ends is known. Only local files get it."""
    run = root.run
    if run.folder:
        record = root.record(root.start_ns)
        record.attributes = {**record.attributes, names.START_RECORD: True}
        is_written = run.folder.append(encode_line(record, run.settings.resource), starts_run=starts_run)
        if starts_run and not is_written:
            root.full_folder, run.folder = run.folder, None
            run.settings = dataclasses.replace(run.settings, folder=None)  # for its worker processes
    if root.full_folder:
        root.full_folder.note_unwritten(root.start_ns, labelled=bool(root.labels))


@guarded
def label_run(values: Mapping[str, object]) -> None:
    """Add labels to the root of the run under way."""
    root = current_root()
    if not isinstance(root, AgentStep):
        return
    if root.ended:
        warn_once("label", "label() was called after its run had ended, or in another process; ignored.")
    # An agent that picks its own arm in production must not undo the arm that a study gave it.
    fixed = {*_STUDY_LABELS, *current_labels()} if active_recording.get() else ()
    was_labelled = bool(root.labels)
    root.labels = root.labels | {key: text for key, text in as_labels(values).items() if key not in fixed}
    root.write_labels()
    if root.labels and not (was_labelled or root.ended):
        _write_start_record(root, starts_run=False)  # again, so that pruning sees the label from now on


@guarded
def add_citations(documents: Iterable[Any]) -> None:
    """Note the ids of these documents on the current agent's step."""
    agent = nearest_agent(current_step())
    if agent is None:
        return
    if agent.ended:
        warn_once("cite", "cite() was called after its agent had returned, or in another process; ignored.")
    if agent.cited is None:
        agent.cited = {}
    for given in documents:
        is_several = isinstance(given, Collection | Iterator) and not isinstance(given, str | bytes | Mapping)
        for document in given if is_several else (given,):
            if document is not None:
                agent.cited[clean_name(_id_of(document))] = None


def _id_of(document: object) -> str:
    for name in ("id", "url"):
        found = document.get(name) if isinstance(document, Mapping) else getattr(document, name, None)
        if found is not None:
            return str(found)
    return str(document)
