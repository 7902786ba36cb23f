"""Whether a conclusion was read, and whether all that the runs did is in a channel."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from swaycheck_analyzers._base.notices import Code, Notice
from swaycheck_analyzers._base.phrases import runs_of, some
from swaycheck_analyzers._compare.settings import WHOLE_ANSWER, Settings, is_named
from swaycheck_analyzers._compare.terms import Channel
from swaycheck_analyzers._read.runs.record import Run
from swaycheck_analyzers._read.runs.unseen import ALL_CONTENT, HOW_TO_GET_CONTENT

_GAPS: dict[str, tuple[Code, str]] = {
    WHOLE_ANSWER: (
        "answer_guessed",
        (
            "the answer is not on record, and several model replies could be it. Have the agent return its "
            "answer, or name its attribute with --field answer=NAME"
        ),
    ),
    ALL_CONTENT: ("no_content", f"the trace has steps, but no prompts or results. {HOW_TO_GET_CONTENT}"),
    "context": (
        "no_content",
        "a model call was recorded without its messages. Turn content capture on where it was traced",
    ),
    "reply": (
        "unread_reply",
        (
            "a model's reply was empty, or in a format that is not read. Put @swaycheck.model on a "
            "function that returns its text"
        ),
    ),
    "unpatched": (
        "unseen_steps",
        (
            "a library was in use in a release that the tracer's patch does not fit, so calls may be "
            "missing. Use a release that docs/reference/integrations.md names"
        ),
    ),
    "traces": (
        "unseen_steps",
        (
            "the agent's own spans did not all come, or show no model or tool call; the study's logs say "
            "which. Have it continue the trace in `traceparent` or TRACEPARENT, or raise `traces_delay`"
        ),
    ),
    "truncated": ("truncated", "a value was cut to size. Raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"),
}
_STEP_GAP: tuple[Code, str] = (
    "unseen_steps",
    (
        "a tool's call is on record without its arguments or its result, or with only the result's type. "
        "Put @swaycheck.tool on the tool, have it return plain data, or turn content capture on"
    ),
)


def _gap(name: str) -> tuple[Code, str]:
    return _GAPS.get(name.partition(".")[0], _STEP_GAP)


def gap_notices(runs: Sequence[Run], ignore: Collection[str]) -> Iterator[Notice]:
    """Warn of each kind of thing that runs did out of sight, unless the user has set it aside."""
    counts: Counter[tuple[Code, str]] = Counter()
    names: dict[tuple[Code, str], set[str]] = defaultdict(set)
    for unseen, count in Counter(run.unseen for run in runs if run.unseen).items():
        kinds = {name: _gap(name) for name in unseen if not is_named(name, ignore)}
        counts.update(dict.fromkeys(kinds.values(), count))
        for name, kind in kinds.items():
            names[kind].add(name)
    for kind in sorted(counts):
        yield Notice(
            kind[0],
            f"In {counts[kind]:,} of {runs_of(len(runs))}, {kind[1]}. To pass without it, name "
            f"{some(sorted(names[kind]))} under `ignore` or --ignore.",
        )


def lacks_content(runs: Sequence[Run]) -> bool:
    """Return whether every run was recorded or sent without its prompts and results."""
    return bool(runs) and all(ALL_CONTENT in run.unseen for run in runs)


def channel_notices(observed: Iterable[Channel], settings: Settings, runs: Sequence[Run]) -> Iterator[Notice]:
    """Warn if no conclusion was read, or a required channel was not observed."""
    observed = list(observed)
    # Without content, the warning about that has the remedy.
    is_explained = lacks_content(runs) and ALL_CONTENT not in settings.ignore
    is_read = any(one.part == "conclusion" for one in observed)
    if not (is_read or is_explained or WHOLE_ANSWER in settings.ignore):
        example = min(filter(None, (run.answer_excerpt for run in runs)), default=None)
        such_as = f", such as {example[:80]!r}" if example else ""
        yield Notice(
            "no_conclusion",
            (
                f"No conclusion was read from the answers{such_as}. Say what an answer looks like in an "
                "[answer.NAME] table of the study, or of a file given as --answer. To judge the steps "
                f"alone, name {WHOLE_ANSWER!r} under `ignore` or --ignore."
            ),
        )
    names = {channel.name for channel in observed}
    if missing := [name for name in settings.require or () if name not in names]:
        yield Notice(
            "required_unobserved",
            f"Required, but not observed in any run: {', '.join(missing)}. Record it, or take it out of "
            "`require` or --require.",
        )
