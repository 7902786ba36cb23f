"""A run as lines that leave nothing out, and two runs aligned, for both the page and the terminal."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from msgspec.structs import replace

from swaycheck_analyzers._read.answers.declared import BUILT_IN, FieldValue
from swaycheck_analyzers._read.runs.calls import Calls, RunLine
from swaycheck_analyzers._read.runs.extract import MAX_TEXT
from swaycheck_analyzers._read.runs.record import Run
from swaycheck_analyzers._read.runs.story import listing, readable
from swaycheck_analyzers._report.comparison.changes import Stretch, marked_whole
from swaycheck_analyzers._report.text import printable

NOT_RECORDED = "not recorded"
_TRACER_CUT = "…[cut from "
_DEEPEST = 4  # indent


@dataclass(frozen=True, slots=True)
class RunArchive:
    """Runs, and the way to their uncut texts and steps, which are too large to keep for every run."""

    runs: Sequence[Run] = ()
    read_again: Callable[[Mapping[str, Run]], Mapping[str, Calls]] = lambda _: {}  # by id
    command: str | None = None  # the `swaycheck show` that reads the same runs


@dataclass(frozen=True, slots=True)
class WholeRun:
    """A run to read. Its lines are redacted and printable."""

    id: str
    run: Run
    lines: tuple[RunLine, ...]

    @property
    def case(self) -> str:
        return self.run.pair or self.run.scenario or ""

    @property
    def label(self) -> str:
        """The name that a study or its user gave it, such as `retention-77/negative/1`."""
        return self.run.labels.get("run", "")

    @property
    def variant(self) -> str:
        """How a study changed this run, or nothing for a run of the agent as it stands."""
        name = self.run.labels["variant"] if self.run.is_variant else ""
        known = {"": "", "swap": "swapped evidence", "probe": "first judgment only"}
        return known.get(name.partition(":")[0], f"mitigated: {name}")

    @property
    def trouble(self) -> str:
        """Why the run gave no usable answer, or nothing."""
        if self.run.status != "ok":
            return self.run.status
        return "answer not read" if self.run.answer_state in ("unreadable", "ambiguous") else ""

    @property
    def conclusion(self) -> str:
        """The fields that were read from its answer, on one line."""
        fields = fields_of(self.run).items()
        return ", ".join(f"{name} {written(value)}" for name, value in fields if value is not None)


class MarkedLine(NamedTuple):
    """One run's line in a row, with the parts marked that the other run lacks."""

    line: RunLine
    stretches: list[Stretch]


class PairedLines(NamedTuple):
    """Lines that correspond in two runs. A line that one run lacks is None there."""

    sides: tuple[MarkedLine | None, MarkedLine | None]
    differs: bool


def whole_runs(archive: RunArchive, runs: Mapping[str, Run]) -> Iterator[WholeRun]:
    """Yield some of an archive's runs, given by id, in the same order."""
    found = archive.read_again(runs)
    for name, run in runs.items():
        calls = found.get(name)
        lines = [*(calls.story if calls and calls.story else _summary(run)), *_ending(run, calls)]
        yield WholeRun(name, run, tuple(map(_shown, lines)))


def side_by_side(first: WholeRun, second: WholeRun) -> list[PairedLines]:
    """Return the rows that pair the most lines with the same label. runs.js does the same in a page."""
    from rapidfuzz.distance import Indel  # only now, so that it adds nothing to the memory for reading

    left, right = ([(line.label, line.depth) for line in one.lines] for one in (first, second))
    return [
        _paired(one, other)
        for edit in Indel.opcodes(left, right)
        for one, other in zip_longest(
            first.lines[edit.src_start : edit.src_end], second.lines[edit.dest_start : edit.dest_end]
        )
    ]


def fields_of(run: Run) -> dict[str, FieldValue]:
    """Return the fields that the answer has, and every declared one."""
    ratings = {name: value for name in BUILT_IN if (value := getattr(run, name)) is not None}
    return ratings | (dict(run.other_fields) if run.answer_is_structured else {}) | run.answer


def written(value: float | str) -> str:
    """Return a field's value as text."""
    return value if isinstance(value, str) else f"{value:.15g}"


def _paired(one: RunLine | None, other: RunLine | None) -> PairedLines:
    texts = [(line and line.text) or "" for line in (one, other)]
    if one == other:
        marks = [[Stretch(text)] for text in texts]
    elif one and one.form == "list":
        items = [text.split("\n") for text in texts]
        marks = [
            [part for item in own for part in (Stretch("\n"), Stretch(item, item not in theirs))][1:]
            for own, theirs in zip(items, map(set, reversed(items)), strict=True)
        ]
    else:
        marks = list(marked_whole(*texts))
    sides = MarkedLine(one, marks[0]) if one else None, MarkedLine(other, marks[1]) if other else None
    return PairedLines(sides, one != other)


def _shown(line: RunLine) -> RunLine:
    text = line.text and printable(line.text.replace("\r\n", "\n"), keep_lines=True)
    text = text and text.replace(_TRACER_CUT, f"…[{NOT_RECORDED}: cut from ")
    return replace(line, label=printable(line.label), text=text, depth=min(line.depth, _DEEPEST))


def _documents(run: Run, label: str, names: Sequence[str] | None) -> RunLine:
    text = None if names is None else listing((name, run.titles.get(name)) for name in names)
    return RunLine(label, text, form="list")


def _summary(run: Run) -> Iterator[RunLine]:
    """Yield what is known of a run without its trace, such as a row of a table."""
    yield RunLine("Prompt", readable(run.prompt))
    outline = "\n".join(f"{node.name} {node.detail}".strip() for node in (run.outline or ())[1:])
    note = "Its trace could not be read. In this summary, parallel calls are in order of name:"
    yield RunLine("Steps", f"{note}\n{outline}" if outline else None)
    yield from (RunLine("Query", query) for query in run.queries or ())
    if run.tools:
        yield RunLine("Tools", ", ".join(run.tools))
    if arguments := (*(run.arguments or ()), *run.options):
        yield RunLine("Arguments", "\n".join(f"{name}: {written(value)}" for name, value in arguments))
    for label, names in (("Found", run.retrieved), ("Read", run.read)):
        if names is not None:
            yield _documents(run, label, names)


def _ending(run: Run, calls: Calls | None) -> Iterator[RunLine]:
    answer = (calls and calls.answer) or run.text
    yield RunLine("Answer", answer or run.answer_excerpt)
    if not (calls and calls.answer) and (len(answer) >= MAX_TEXT if answer else run.answer_excerpt):
        yield RunLine("Cut", "This may be only the start of the answer. The rest is in the input files.", 1)
    top = f" of {run.score_scale[1]:g}" if run.score_scale else ""
    read = [
        f"{name}: {'not read' if value is None else written(value) + top * (name == 'score')}"
        for name, value in fields_of(run).items()
    ]
    unread = [f"(the answer is {run.answer_state})"] * (run.answer_state in ("unreadable", "ambiguous"))
    yield RunLine("Read as", "\n".join(read + unread) or "nothing", form="list")
    yield _documents(run, "Cited", run.cited)
    if run.unsupported:
        yield _documents(run, "Cited but never seen", run.unsupported)
    if run.error or run.status != "ok":
        yield RunLine("Error", run.error)
