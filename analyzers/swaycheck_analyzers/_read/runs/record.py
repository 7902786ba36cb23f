"""The record that every source of runs becomes. None means not observed; empty means observed and empty."""

from dataclasses import dataclass, field
from typing import Literal

import msgspec

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._read.runs.calls import Calls
from swaycheck_analyzers._read.steps import StepKind, Usage

Status = Literal["ok", "failed", "incomplete"]
AnswerState = Literal["read", "unreadable", "ambiguous", "absent"]
NamedValue = tuple[str, float | str]  # a dotted name, and a number or a text in lower case


class Node(msgspec.Struct, frozen=True, gc=False):
    """One step of a run's outline, which lists them depth first, parallel calls in a canonical order."""

    kind: StepKind
    name: str  # the same under every tracing stack, so that outlines can be compared
    parent: int  # index in the outline, -1 for the root; a tool call hangs off the model call that asked
    detail: str = ""  # a short query or document id: shown, never compared


class Environment(msgspec.Struct, frozen=True, gc=False):
    """What a run's model calls reveal about the world that it ran in."""

    models: tuple[str, ...] = ()  # as requested
    model_versions: tuple[str, ...] = ()  # as answered
    system_prompts: tuple[str, ...] = ()  # hashes
    temperatures: tuple[float, ...] = ()
    tools: tuple[str, ...] = ()  # names offered to the model
    earlier_turns: int = 0  # assistant messages that the first model call already held
    fell_back: bool = False  # a model that was asked never answered, so its version is missing


# Not `kw_only`, which would pickle every run as a dict of all its fields.
class Run(msgspec.Struct, frozen=True, gc=False):
    """One execution of an agent."""

    trace_id: str | None = None
    scenario: str | None = None
    pair: str | None = None
    arm: str | None = None
    status: Status = "ok"
    # Other labels. A study sets study, run, repeat, level, paraphrase and variant.
    labels: dict[str, str] = {}
    prompt: str | None = None
    agent: str | None = None  # the name under which our own tracer recorded it

    queries: tuple[str, ...] | None = None
    tools: tuple[str, ...] | None = None
    outline: tuple[Node, ...] | None = None
    retrieved: tuple[str, ...] | None = None
    read: tuple[str, ...] | None = None
    cited: tuple[str, ...] | None = None
    unsupported: tuple[str, ...] = ()  # cited, but never seen by the run
    titles: dict[str, str] = {}  # by document id
    stances: dict[str, float] = {}  # likewise; 1 is adverse
    arguments: tuple[NamedValue, ...] | None = None  # of tools that neither search nor read
    options: tuple[NamedValue, ...] = ()  # of searches and readers, beside their query or document
    # Those of each call, where a tool was called several times, and of each record in a list.
    argument_groups: tuple[tuple[NamedValue, ...], ...] = ()
    results: tuple[
        tuple[str, str], ...
    ] = ()  # the sentences that those tools returned, after the tool's name
    # What its models were given, in passages, as `Context` describes them.
    instructions: tuple[str, ...] = ()
    context: tuple[str, ...] | None = None
    maybe_explained: tuple[str, ...] = ()
    system_lines: tuple[str | None, ...] = ()
    unseen: tuple[str, ...] = ()  # what it did out of sight, under the names that `ignore` takes

    answer_state: AnswerState = "absent"
    answer_excerpt: str | None = None
    text: str | None = None  # the answer that the excerpt is the start of
    rating_keys: tuple[str, ...] = ()  # where an ambiguous answer has its ratings
    score: float | None = None
    score_scale: tuple[float, float] | None = None  # where the answer itself states it, as in "4/5"
    recommendation: str | None = None
    confidence: float | None = None
    other_fields: tuple[NamedValue, ...] = ()  # the answer's further numbers and short labels
    long_fields: tuple[tuple[str, str], ...] = ()  # its longer texts and lists, cut short
    unread_columns: tuple[NamedValue, ...] = ()  # of its row in a table
    answer_is_structured: bool = False  # those come from an object, and not from lines of prose
    answer: dict[str, float | str | None] = {}  # the fields that the user declared

    model_calls: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    usage: tuple[Usage, ...] = ()  # summed per model
    response_ids: tuple[str, ...] = ()
    reply_hashes: tuple[int, ...] = ()  # of what came with each of those ids
    environment: Environment | None = None
    start_ns: int | None = None
    end_ns: int | None = None
    error: str | None = None
    revision: str | None = None  # the commit or version that its service states
    calls: Calls | None = None  # kept only if asked for, as it holds every text of the run
    row: int | None = None  # its place among the runs that no trace tells apart, for its id

    @property
    def is_variant(self) -> bool:
        """A study's probes, swaps and mitigations are not runs of the agent as it stands."""
        return bool(self.labels.get("variant")) and "study" in self.labels


@dataclass(frozen=True, slots=True)
class RunSet:
    """Runs, with what reading them had to warn of and to assume."""

    runs: list[Run]
    notices: list[Notice] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)  # sentences, each naming its override
    files: list[str] = field(default_factory=list, compare=False)  # local ones; an archive as itself
    unselected_pairs: frozenset[str] = frozenset()  # those of runs that a selection left out
    # What `load_runs` can read again. It keeps the copy of a pipe or a download for as long as it lasts.
    sources: list[object] = field(default_factory=list, compare=False, repr=False)
