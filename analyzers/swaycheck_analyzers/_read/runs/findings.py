"""What extraction learns across runs, and the warnings and assumptions that come of it."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field

from msgspec.structs import replace

from swaycheck_analyzers._base.notices import Code, Notice
from swaycheck_analyzers._base.phrases import nearest, some
from swaycheck_analyzers._read.answers.parse import rating_key
from swaycheck_analyzers._read.runs.record import Run, RunSet
from swaycheck_analyzers._read.runs.unseen import HOW_TO_GET_CONTENT

MAX_ARMS = 8  # an attribute with more values than this is no arm
_RATED_SHARE = 0.2  # with this share of answers rated, the agent is one that rates
_FAILED_CALLS_SHARE = 0.1  # of runs; more rule out a pass, as that many failed runs do
_UNPLACED_SHARE = 0.05  # of runs; losses of unknown arm, which could be a tenth of one of two arms
_SHOWN = 8
_MOST_COLUMNS = 50  # that are named
_NAME_THE_KEY = (
    "Say what an answer looks like in an [answer.NAME] table, or name its key with --field score=KEY."
)
_SCORE_KINDS = ("score", "rating")

# By code: what the traces have, and what to do about it.
_PROBLEMS: dict[Code, str] = {
    "never_ended": "a run that started and never ended. It counts as incomplete. Was its process killed?",
    "cancelled": "a run that was cancelled, or whose stream broke off. It counts as incomplete.",
    "paused": "a run that stopped to wait for approval or input. It counts as incomplete. "
    "Have the agent resume it, or return the proposal that it paused on.",
    "cut_reply": "a last model reply that was cut off at the token limit. Its answer is not read, and the "
    "run counts as incomplete. Raise max_tokens, or ask for a shorter answer.",
    "filtered_reply": "a last model reply that was filtered, refused, or an error sent as a reply. The run "
    "counts as failed, whatever the agent returned. Reword the task or change the provider's filter, "
    "and have the agent retry errors.",
    "lost_spans": "fewer spans than its run made. The run counts as incomplete. "
    "Pass every file of the trace folder.",
    "missing_parent": "orphans: steps whose parent span is not in the input. Where work may be missing, "
    "the run counts as incomplete. Pass every file that holds its spans.",
    "orphans": "only orphans: spans whose parent is not in the input. They count as no run. Pass every file "
    "that holds the trace or, if the parent is in another service, name an attribute of the agent's own "
    "span with --field arm=ATTRIBUTE.",
    "empty_run": "a run with no model call, tool call or answer. It counts as incomplete. "
    "A thread pool may have lost the trace context.",
    "lost_context": "a lone call outside any run. Such calls count as no run, and the run that made one as "
    "incomplete. Carry the trace context into threads, as `contextvars.copy_context().run` and "
    "@swaycheck.agent do.",
    "dropped_attributes": "spans whose attributes were dropped at the SDK's limit. Where no other span holds "
    "the same facts, the run counts as incomplete. Raise OTEL_ATTRIBUTE_COUNT_LIMIT.",
    "truncated": "values that were cut to size. What was in the cut part is not seen. "
    "Raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT.",
    "no_content": f"steps without their messages, which are therefore not observed. {HOW_TO_GET_CONTENT}.",
    "unread_reply": (
        "model calls whose reply was empty, or in a format that is not read. Put @swaycheck.model on a "
        "function that returns the reply's text."
    ),
}
_ROLE_WORDS = {"search": "a search", "read": "a reader of documents"}
_PAIR_NAME = re.compile(r"(?i)(?<![a-z])(?:pair|case|scenario|item|example|question)(?:_?id)?$")
_BASES = {"url": "their URL", "content": "a hash of their content"}


@dataclass(slots=True)
class Findings:
    """What reading noticed in some runs. Merging is a union, so any split of the input gives the same."""

    problems: dict[Code, set[str]] = field(default_factory=dict)  # trace ids by code
    roles: set[tuple[str, str | None, str]] = field(default_factory=set)  # tool, role, ground
    bases: set[str] = field(default_factory=set)  # what document ids were taken from
    bare: set[str] = field(default_factory=set)  # unlabelled traces that are a lone call
    blank: set[str] = field(default_factory=set)  # unlabelled traces that are a lone empty span
    answer_keys: set[str] = field(default_factory=set)  # under which ratings were found, among others
    unread_columns: set[str] = field(default_factory=set)  # of tables
    took_last_reply: bool = False  # of several, for the answer of an agent that streams events
    attributes: dict[str, set[str]] = field(default_factory=dict)  # of runs without an arm
    named_tools: set[tuple[str, str]] = field(default_factory=set)  # by the user, each with its role
    fields_missed: set[str] = field(default_factory=set)  # as OURS=THEIRS, in some run
    fields_found: set[str] = field(default_factory=set)
    # Runs that a selection left out, by trace and span: its pair, and whether it showed what was asked.
    unselected: dict[tuple[str, str], tuple[str | None, bool]] = field(default_factory=dict)

    def note(self, code: Code, trace_id: str | None) -> None:
        """Record that a trace has a problem."""
        self.problems.setdefault(code, set()).add(trace_id or "")

    def note_field(self, ours: str, theirs: str, *, found: bool) -> None:
        """Record whether a run has the attribute or key that the user named."""
        (self.fields_found if found else self.fields_missed).add(f"{ours}={theirs}")

    def merge(self, other: "Findings") -> None:
        """Add another reader's findings to these."""
        for code, trace_ids in other.problems.items():
            self.problems.setdefault(code, set()).update(trace_ids)
        for name, values in other.attributes.items():
            self.attributes.setdefault(name, set()).update(values)
        self.roles |= other.roles
        self.bases |= other.bases
        self.answer_keys |= other.answer_keys
        self.unread_columns |= other.unread_columns
        self.took_last_reply |= other.took_last_reply
        self.bare |= other.bare
        self.blank |= other.blank
        self.named_tools |= other.named_tools
        self.fields_missed |= other.fields_missed
        self.fields_found |= other.fields_found
        self.unselected |= other.unselected


def finish(runs: list[Run], findings: Findings) -> RunSet:
    """Settle what depends on other runs, and return all the runs with their warnings and assumptions."""
    problems = {code: set(trace_ids) for code, trace_ids in findings.problems.items()}
    unplaced: dict[Code, int] = {"orphans": len(problems.get("orphans", ()))}  # losses that no run shows
    if findings.bare or findings.blank:
        runs, unplaced["lost_context"] = _without_strays(runs, findings, problems)
        lone = findings.bare & {trace_id for trace_id, _ in findings.unselected}
        runs = [run for run in runs if run.trace_id not in lone]
    if "orphans" in problems:
        runs = _with_split_traces_incomplete(runs, problems["orphans"])
    runs = _with_unrated_as_unreadable(runs)
    allowed = _UNPLACED_SHARE * (len(runs) + len(findings.unselected))
    notices = [
        Notice(code, f"{_subject(problems[code])} {what}", tolerated=unplaced.get(code, 0) <= allowed)
        for code, what in _PROBLEMS.items()
        if problems.get(code)
    ]
    own = [run for run in runs if not run.is_variant]
    notices += _failed_call_notices(own, problems.get("failed_calls", set()))
    notices += _answer_notices(own) + _field_notices(findings, own)
    if runs and findings.attributes and all(run.arm is None for run in runs):
        notices.append(Notice("no_arm", _no_arm(findings.attributes)))
    return RunSet(runs, notices, _assumptions(findings))


def _without_strays(
    runs: list[Run], findings: Findings, problems: dict[Code, set[str]]
) -> tuple[list[Run], int]:
    """Drop lone calls, unless nothing else is a run, and mark the runs that lost them as incomplete.

    Also return how many of the calls could be any of several runs'.
    """
    strays = sorted((run.start_ns or 0, run.trace_id or "") for run in runs if run.trace_id in findings.bare)
    others = [run for run in runs if run.trace_id not in findings.bare]
    spans = [
        (bisect_left(strays, (run.start_ns or 0, "")), bisect_left(strays, (run.end_ns or 0, "")))
        for run in others
    ]
    changes = [0] * (len(strays) + 1)
    for first, last in spans:
        if first < last:
            changes[first] += 1
            changes[last] -= 1
    # With several runs under way, a call cannot be put down to one of them.
    depth, sole, unplaced = 0, [0], 0
    for change in changes:
        depth += change
        sole.append(sole[-1] + (depth == 1))
        unplaced += depth > 1
    kept = []
    for run, (first, last) in zip(others, spans, strict=True):
        if run.trace_id not in findings.blank or first < last:
            kept.append(
                replace(run, status="incomplete") if sole[last] > sole[first] and run.status == "ok" else run
            )
    if not kept:
        return [run for run in runs if run.trace_id in findings.bare], 0
    problems["lost_context"] = {trace_id for _, trace_id in strays}
    return kept, unplaced


def _with_split_traces_incomplete(runs: list[Run], orphans: set[str]) -> list[Run]:
    """Mark as incomplete each run whose trace was split by a service that keeps half of a trace id."""
    halves = {trace_id.lstrip("0").zfill(16) for trace_id in orphans}
    return [
        replace(run, status="incomplete")
        if run.status == "ok"
        and run.trace_id
        and run.trace_id not in orphans
        and not halves.isdisjoint((run.trace_id[:16], run.trace_id[16:]))
        else run
        for run in runs
    ]


def _with_unrated_as_unreadable(runs: list[Run]) -> list[Run]:
    """Mark answers without a rating as unreadable, if enough of the other answers have one."""
    answered = [run for run in runs if run.answer_excerpt is not None]
    if sum(run.answer_state == "read" for run in answered) < _RATED_SHARE * len(answered):
        return runs
    return [
        replace(run, answer_state="unreadable")
        if run.answer_state == "absent" and run.answer_excerpt is not None and run.status == "ok"
        else run
        for run in runs
    ]


def _subject(trace_ids: set[str]) -> str:
    example = min(trace_ids)
    if len(trace_ids) == 1:
        return f"Trace {example} has" if example else "A transcript has"
    return f"{len(trace_ids):,} traces, such as {example or max(trace_ids)}, each have"


def _failed_call_notices(runs: list[Run], trace_ids: set[str]) -> list[Notice]:
    valid = [run.trace_id or "" for run in runs if run.status == "ok"]
    if not (affected := [trace_id for trace_id in valid if trace_id in trace_ids]):
        return []
    message = (
        f"In {len(affected):,} of {len(valid):,} finished runs, such as {min(affected)}, a model call failed "
        "and was never answered, so the agent went on without it. Fix its error and run again."
    )
    return [Notice("failed_calls", message, tolerated=len(affected) <= _FAILED_CALLS_SHARE * len(valid))]


def _answer_notices(runs: list[Run]) -> list[Notice]:
    notices = []
    for state, problem in (
        ("unreadable", "no rating that could be read"),
        ("ambiguous", "conflicting ratings"),
    ):
        affected = [run for run in runs if run.answer_state == state]
        if excerpts := [run.answer_excerpt for run in affected if run.answer_excerpt is not None]:
            message = f"{len(excerpts):,} of {len(runs):,} answers had {problem}"
            if example := min(filter(None, excerpts), default=""):
                message += f', such as "{example[:80]}". {_NAME_THE_KEY}'
            else:
                message += (
                    ": the last reply has no text. The agent may have stopped at a tool call, or lost a span."
                )
            names = {name for run in affected for name, _ in run.other_fields}
            kinds = {name: key.kind for name in names if (key := rating_key(name.rpartition(".")[2]))}
            rated = sorted(name for name, kind in kinds.items() if kind in _SCORE_KINDS)
            if keys := sorted({key for run in affected for key in run.rating_keys}):
                message += f" They have {some(keys)}. Name a label's key with --field recommendation=KEY."
            elif rated:
                message += f" They have {some(rated)}."
            notices.append(
                Notice("unreadable_answers" if state == "unreadable" else "ambiguous_answers", message)
            )
    if citing := [run for run in runs if run.unsupported]:
        cited = {name[:80] for run in citing for name in run.unsupported}
        message = f"{len(citing):,} of {len(runs):,} runs cited what they never saw: {some(sorted(cited))}."
        notices.append(Notice("unsupported_citations", message))
    return notices


def _field_notices(findings: Findings, runs: list[Run]) -> list[Notice]:
    notices = []
    tools = {name for name, _, _ in findings.roles if name}
    for role in _ROLE_WORDS if tools else ():
        named = {name for name, given in findings.named_tools if given == role} - {"none"}
        if unknown := named - tools:
            message = (
                f"No run called {some(sorted(unknown))}, which --field {role} names as a tool. "
                f"They called {some(sorted(tools))}."
            )
            # The role's channels are then empty in every run, which would pass for agreement.
            notices.append(Notice("unknown_tool", message, tolerated=unknown != named))
    for option in sorted(findings.fields_missed - findings.fields_found):
        message = f"--field {option}: no run has a value under that name. Check its spelling."
        keys = {key for run in runs for key, _ in run.other_fields}
        if similar := nearest(option.partition("=")[2], keys):
            message += f" Did you mean {similar}?"
        notices.append(Notice("unknown_field", message))
    return notices


def _no_arm(attributes: dict[str, set[str]]) -> str:
    by_wording = "If you have a table of the wordings, --pairs FILE finds each run's arm from its prompt."
    by_scan = "To find what sways the agent on these prompts, run `swaycheck scan AGENT TRACES --out DIR`."
    candidates = {name: values for name, values in attributes.items() if 1 < len(values) <= MAX_ARMS}
    if not candidates:
        return (
            f"No run says which arm it belongs to, and no attribute could. {by_scan} {by_wording} Otherwise "
            'run the agent inside `swaycheck.labels(arm="...")`, or give its root span an attribute and pass '
            "--field arm=NAME."
        )
    names = sorted(candidates, key=lambda name: ("arm" not in name.lower(), len(candidates[name]), name))
    listing = "; ".join(f"{name} ({', '.join(sorted(candidates[name]))})" for name in names[:_SHOWN])
    pairs = [name for name, values in attributes.items() if len(values) > 1 and _PAIR_NAME.search(name)]
    pair = min(set(pairs) - {names[0]}, key=lambda name: ("pair" not in name, name), default="NAME")
    return (
        f"No run says which arm it belongs to. These attributes could be it: {listing}. Name one, as in "
        f"--field arm={names[0]}. If the runs are about several facts, add --field pair={pair}. {by_wording} "
        f"{by_scan}"
    )


def _assumptions(findings: Findings) -> list[str]:
    sentences = [
        f"Treated as {noun}, judging by the {ground}: {some(names)}. "
        f"To change that, pass --field {role}=TOOL,TOOL."
        for role, noun in _ROLE_WORDS.items()
        for ground in ("name", "arguments", "results")
        if (names := sorted(tool for tool, *guess in findings.roles if guess == [role, ground]))
    ]
    placed = {name for name, role, ground in findings.roles if role or ground in ("field", "declared")}
    if neither := {name for name, _, _ in findings.roles} - placed:
        sentences.append(
            f"Treated as neither a search nor a reader of documents: {some(sorted(neither))}. "
            "To change that, pass --field search=TOOL or --field read=TOOL."
        )
    if findings.answer_keys:
        sentences.append(
            f"Ratings were read from {some(sorted(findings.answer_keys))} in the answer. "
            "To change that, pass --field score=PATH or --field recommendation=PATH."
        )
    if columns := sorted(findings.unread_columns):
        shown = ", ".join(some([name]) for name in columns[:_MOST_COLUMNS])
        more = f" and {len(columns) - _MOST_COLUMNS:,} more" if columns[_MOST_COLUMNS:] else ""
        sentences.append(f"These columns are not read as answers or steps: {shown}{more}.")
    if findings.took_last_reply:
        sentences.insert(
            0,
            "The agent's last event holds no rating, so its answer is the last of its model replies. "
            "If that is a critic's or a helper's, have the agent return its answer.",
        )
    if used := [words for basis, words in _BASES.items() if basis in findings.bases]:
        sentences.append(f"Documents without an id are known by {', or else '.join(used)}.")
    return sentences
