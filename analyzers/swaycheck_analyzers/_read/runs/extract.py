"""Turns a trace's spans, or a chat transcript, into runs."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any
from zlib import crc32

from msgspec.structs import replace

from swaycheck._contract import names
from swaycheck._contract.secrets import redact
from swaycheck_analyzers._base.notices import Code
from swaycheck_analyzers._read.actions.gather import Action, opening_length
from swaycheck_analyzers._read.actions.interpret import actions_of
from swaycheck_analyzers._read.actions.roles import Overrides
from swaycheck_analyzers._read.answers.declared import PREFIX
from swaycheck_analyzers._read.answers.locate import answer_of, streams_events, take_deliveries
from swaycheck_analyzers._read.answers.parse import Answer, parse_answer
from swaycheck_analyzers._read.assemble import executions
from swaycheck_analyzers._read.dialects.cuts import lost_only_mid_answer
from swaycheck_analyzers._read.dialects.values import as_text, mapping, sequence
from swaycheck_analyzers._read.results import failure_in
from swaycheck_analyzers._read.runs import labels
from swaycheck_analyzers._read.runs.arguments import arguments_of, groups_of, options_of
from swaycheck_analyzers._read.runs.bill import total, usage_of
from swaycheck_analyzers._read.runs.calls import Calls, KeepCalls, KeepStory, calls_of
from swaycheck_analyzers._read.runs.context import context_of, results_of
from swaycheck_analyzers._read.runs.environment import environment_of
from swaycheck_analyzers._read.runs.evidence import cited_by, evidence_of
from swaycheck_analyzers._read.runs.findings import Findings
from swaycheck_analyzers._read.runs.outline import outline_of
from swaycheck_analyzers._read.runs.record import Run, Status
from swaycheck_analyzers._read.runs.relay import unmark_relays
from swaycheck_analyzers._read.runs.selection import EVERY_RUN, Selection
from swaycheck_analyzers._read.runs.story import story_of
from swaycheck_analyzers._read.runs.unseen import ALL_CONTENT, awaits_tool, has_rival_replies, unseen_steps
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.stance import stance_of
from swaycheck_analyzers._read.steps import Execution, Step
from swaycheck_analyzers._read.transcripts import execution_of

_MAIN_LABELS = ("scenario", "pair", "arm")
_ANSWER_FIELDS = ("score", "recommendation", "confidence", "cited")
TRACE_FIELDS = (*_MAIN_LABELS, *_ANSWER_FIELDS, "answer", "search", "read")
_EMPTY: dict[str, Any] = {}  # shared by runs, which never change
_EXCERPT = 200
MAX_TEXT = 20_000  # characters of an answer, and of the start of a prompt that is cut
MAX_PROMPT = 30_000
_SHORTFALLS = {"cut": "was cut off", "filtered": "was filtered or refused", "error": "was an error"}


@lru_cache(maxsize=4096)
def _shared(value: Any) -> Any:
    """Return one copy of a value that many runs hold."""
    return value


class Extractor:
    """Turns traces into runs. A run never depends on the other traces that were read."""

    def __init__(
        self,
        fields: Mapping[str, str] | None = None,
        *,
        with_calls: KeepCalls = False,
        selection: Selection = EVERY_RUN,
    ) -> None:
        fields = fields or {}
        self._with_calls = with_calls
        self._selection = selection
        self._overrides = Overrides(fields)
        self._answer_fields = {ours: fields[ours] for ours in _ANSWER_FIELDS if ours in fields}
        self._answer_attribute = fields.get("answer")
        self._label_fields = {
            ours: theirs
            for ours, theirs in fields.items()
            if ours in _MAIN_LABELS or not (ours in TRACE_FIELDS or ours.startswith(PREFIX))
        }
        self._arm_attribute = fields.get("arm", "arm")
        self.findings = Findings(named_tools=set(self._overrides.named.items()))

    def runs(self, spans: list[Span]) -> list[Run]:
        """Return the runs in all the spans of one trace, which may be repeated and in any order."""
        return [run for _, run in self.executed(spans)]

    def executed(self, spans: list[Span]) -> list[tuple[Execution, Run]]:
        """Return the same runs, each after the steps that it was read from."""
        orphans: list[Span] = []
        found = executions(spans, arm_of=self._arm_of, orphans=orphans)
        runs = [(one, run) for one in found if (run := self._traced_run(one, spans))]
        is_left_out = self._selection and found and not runs
        if orphans and not is_left_out and self._selection.covers(orphans[0].start_ns):
            self.findings.note("missing_parent" if runs else "orphans", orphans[0].trace_id)
        return runs

    def transcript_run(self, messages: Any, *, system: Any = None) -> Run:
        """Return the run that a list of chat messages describes, without labels."""
        return self._run(execution_of(messages, system=system), {})

    def _arm_of(self, span: Span) -> str | None:
        return labels.label_text(labels.attribute(span, self._arm_attribute))

    def _traced_run(self, execution: Execution, trace: list[Span]) -> Run | None:
        root, findings = execution.steps[0], self.findings
        above = labels.spans_above(execution, trace)
        found = self._labels(execution, above)
        is_labelled = execution.ours or "arm" in found
        trace_id = execution.trace_id or ""
        if len(execution.steps) == 1 and not is_labelled and root.result is None:
            # Most such traces are not an agent's at all. `finish` keeps those that lost their calls.
            span = execution.spans[0]
            if len(execution.spans) > 1 or span.kind > 1 or "gen_ai.operation.name" in span.attributes:
                return None
            findings.blank.add(trace_id)
        elif execution.bare and not is_labelled:
            findings.bare.add(trace_id)
        if self._selection and not (taken := self._selection.takes(execution, above, found)):
            findings.unselected[trace_id, root.span_id] = (found.get("pair"), taken is not None)
            # A lone call may have strayed from a selected run, which `finish` needs it to find out.
            if trace_id not in findings.bare or not self._selection.covers(root.start_ns):
                return None
        if "arm" not in found:
            labels.add_candidates(execution, above, findings.attributes)
        return self._run(execution, found)

    def _labels(self, execution: Execution, above: Sequence[Span]) -> dict[str, str]:
        given = labels.inherited(above)
        given |= {name: execution.attributes[name] for name in _MAIN_LABELS if name in execution.attributes}
        given |= execution.steps[0].labels
        for ours, theirs in self._label_fields.items():
            given[ours] = labels.find(execution, theirs, above)
            self.findings.note_field(ours, theirs, found=given[ours] is not None)
        return {
            _shared(name): _shared(text)
            for name, value in given.items()
            if (text := labels.label_text(value))
        }

    def _run(self, execution: Execution, found: dict[str, str]) -> Run:
        steps = execution.steps
        root = steps[0]
        models = [step for step in steps if step.kind == "model"]
        unmark_relays(steps)
        actions = actions_of(steps, self._overrides)
        delivery = take_deliveries(actions, models)
        recorded, answer = self._answer(execution, models, delivery)
        if (unrecovered := _unrecovered_call(models)) and unrecovered.shortfall == "cut":
            answer = Answer()  # "score": 1 may be the start of 10
        is_reply = recorded is not root.result and delivery is None and not self._answer_attribute
        if is_reply and models and awaits_tool(models, actions):
            recorded, answer = None, Answer()
        if answer.key and answer.state == "read" and not self._answer_fields:
            self.findings.answer_keys.add(answer.key)
        is_bare = names.NO_CONTENT in execution.attributes
        unseen = [ALL_CONTENT] if is_bare else list(unseen_steps(models, actions))
        if len(models) > 1 and recorded is not root.result and not self._answer_attribute:
            is_picked = streams_events(execution)
            self.findings.took_last_reply |= is_picked and answer.state == "read"
            if delivery is None and has_rival_replies(models, any_text=is_picked):
                unseen.append("answer")
        if len(steps) == 1 and root.span and names.STEPS_ELSEWHERE in root.span.attributes:
            unseen.append("traces")
        flaws = _flaws(execution)
        if "truncated" in flaws:
            unseen.append("truncated")
        if answer.has_more_fields:
            unseen.append("fields")
        unseen += [f"unpatched.{name}" for name in sequence(execution.attributes.get(names.UNPATCHED))]
        prompt = _prompt(execution, models)
        # Only our own tracer is sure to show what an agent was called with.
        asked = as_text(root.arguments) if execution.ours else prompt
        evidence = evidence_of(actions, models, asked)
        self.findings.roles.update(
            [(action.name, action.role, action.ground) for action in actions if not action.only_asked]
        )
        self.findings.bases.update([document.basis for document in evidence.seen.values()])
        cited, unsupported = cited_by(
            answer if recorded is not None else None, execution, actions, evidence.seen
        )
        usage = usage_of(models)
        context = context_of(models, actions, asked) if models else None
        acting = [action for action in actions if action.role is None]
        with_ids = [model for model in models if model.call_id]
        ours = execution.spans if execution.ours else ()
        calls = calls_of(steps, actions, prompt, recorded, ours) if self._with_calls else None
        status, error = self._status(
            execution, actions, flaws, unrecovered, answered=recorded is not None or answer.state == "read"
        )
        text = _text(recorded, answer)
        if calls and isinstance(self._with_calls, KeepStory):
            calls = Calls((), (), (), "", 0, text, story=story_of(steps, actions, calls, prompt))
        return Run(
            trace_id=execution.trace_id,
            scenario=found.pop("scenario", None),
            pair=found.pop("pair", None),
            arm=found.pop("arm", None),
            status=status,
            labels=found or _EMPTY,
            prompt=_shared(_cut_prompt(prompt)) or None,
            agent=_shared(root.name) if execution.ours else None,
            queries=evidence.queries and tuple(map(redact, evidence.queries)),  # reports show their words
            tools=_shared(evidence.tools),
            outline=outline_of(steps, actions) if len(steps) > 1 else None,
            retrieved=evidence.retrieved,
            read=evidence.read,
            cited=cited,
            unsupported=unsupported,
            titles={
                _shared(one.id): _shared(one.title[:_EXCERPT]) for one in evidence.seen.values() if one.title
            }
            or _EMPTY,
            stances=_stances(actions) or _EMPTY,
            arguments=None if evidence.tools is None else _shared(arguments_of(acting)) if acting else (),
            options=options_of(actions),
            argument_groups=groups_of(acting) if acting else (),
            results=results_of(acting, models) if acting and models else (),
            instructions=context.instructions if context else (),
            system_lines=context.system_lines if context else (),
            context=context.unexplained if context and models[0].input_messages else None,
            maybe_explained=context.maybe_explained if context else (),
            unseen=_shared(tuple(dict.fromkeys(unseen))),
            answer_state=answer.state,
            answer_excerpt=text and text[:_EXCERPT],
            text=text and text[:MAX_TEXT],
            rating_keys=answer.rating_keys,
            score=answer.score,
            score_scale=answer.scale,
            recommendation=answer.recommendation,
            confidence=answer.confidence,
            other_fields=_shared(answer.other_fields),
            long_fields=answer.long_fields,
            answer_is_structured=answer.is_structured,
            answer=_EMPTY,
            model_calls=len(models) or None,
            input_tokens=total([part.input_tokens for part in usage]),
            output_tokens=total([part.output_tokens for part in usage]),
            usage=usage,
            response_ids=tuple([model.call_id or "" for model in with_ids]),
            reply_hashes=tuple(map(_reply_hash, with_ids)),
            environment=environment_of(models) if models else None,
            start_ns=root.start_ns or None,
            end_ns=root.end_ns or None,
            error=error,
            revision=_shared(labels.revision_of(execution)),
            calls=self._with_calls(calls) if calls and callable(self._with_calls) else calls,
        )

    def _answer(
        self, execution: Execution, models: list[Step], delivery: Action | None
    ) -> tuple[Any, Answer]:
        if not self._answer_fields and not self._answer_attribute:
            return answer_of(execution, models, delivery, {})
        # A field names an attribute where the run has one, and otherwise a key of the answer.
        given = {ours: labels.find(execution, theirs) for ours, theirs in self._answer_fields.items()}
        given = {ours: value for ours, value in given.items() if value is not None}
        keys = {ours: theirs for ours, theirs in self._answer_fields.items() if ours not in given}
        if self._answer_attribute and execution.spans:
            recorded = labels.find(execution, self._answer_attribute)
            self.findings.note_field("answer", self._answer_attribute, found=recorded is not None)
            answer = parse_answer(recorded, keys)
        else:
            recorded, answer = answer_of(execution, models, delivery, keys)
        for ours, theirs in self._answer_fields.items():
            value = (answer.citations or None) if ours == "cited" else getattr(answer, ours)
            self.findings.note_field(ours, theirs, found=ours in given or value is not None)
        if not given:
            return recorded, answer
        stated = parse_answer(given)
        changes: dict[str, Any] = {ours: getattr(stated, ours) for ours in given if ours != "cited"}
        if "score" in given:
            changes["scale"] = stated.scale
        if "cited" in given:
            changes |= {"citations": stated.citations, "text": ""}
            recorded = given if recorded is None else recorded
        return recorded, replace(
            answer, state=answer.state if stated.state == "absent" else stated.state, **changes
        )

    def _status(
        self,
        execution: Execution,
        actions: list[Action],
        flaws: set[Code],
        last: Step | None,
        *,
        answered: bool,
    ) -> tuple[Status, str | None]:
        """Return a run's status and error. `last` is its last model call, if that gave no answer."""
        steps, gaps = execution.steps, list(execution.gaps)
        root = steps[0]
        shortfall = last.shortfall if last else None
        failed = root if root.failed else None if shortfall == "cut" else last
        if shortfall:
            self.findings.note("cut_reply" if shortfall == "cut" else "filtered_reply", execution.trace_id)
        if len(steps) == 1 and not (answered or failed or gaps or execution.ours):
            gaps.append("empty_run")
        for code in (*gaps, *flaws):
            if code != "empty_run" or execution.trace_id not in self.findings.blank:
                self.findings.note(code, execution.trace_id)
        dropped = any(span.dropped_attributes for span in execution.spans) and _lost_facts(execution, actions)
        error = (failed.span.status_message[:_EXCERPT] or None) if failed and failed.span else None
        if last and shortfall and not error:
            error = f"The model's last reply {_SHORTFALLS[shortfall]} ({last.bad_ending})"
        if failed and "cancelled" not in gaps and (execution.ours or failed is root or not gaps):
            return "failed", error
        if "paused" in gaps:
            return "incomplete", "The run stopped to wait for approval or input"
        if reason := failure_in(root.result):
            return "failed", f"The agent's result reports {reason[:_EXCERPT]}"
        return "incomplete" if gaps or dropped or shortfall else "ok", error


def _unrecovered_call(models: list[Step]) -> Step | None:
    """Return the last model call if it gave no answer, as the agent's answer is then only a fallback."""
    if not models or not (last := models[-1]).unanswered:
        return None
    # A call that ran beside it may have given the answer.
    return None if any(not model.unanswered and model.end_ns > last.start_ns for model in models) else last


def _flaws(execution: Execution) -> set[Code]:
    """Return the codes of problems that deserve a warning even though the run is complete."""
    flaws = set(execution.flaws)
    if names.NO_CONTENT in execution.attributes:
        flaws.add("no_content")
    for span in execution.spans:
        if span.dropped_attributes:
            flaws.add("dropped_attributes")
        if names.TRUNCATED in span.attributes and not lost_only_mid_answer(span, execution):
            flaws.add("truncated")
    for step in execution.steps:
        if step.kind == "model" and not step.output_messages and not step.unanswered:
            flaws.add("unread_reply" if step.input_messages else "no_content")
        elif step.kind == "model" and step.unanswered and not _was_retried(step, execution.steps):
            flaws.add("failed_calls")
    return flaws


def _was_retried(failed: Step, steps: list[Step]) -> bool:
    """Return whether a later call was asked the same and answered. Unrecorded input counts as the same."""
    asked = failed.input_messages[-1:]
    later = (
        step
        for step in steps
        if step.kind == "model" and not step.unanswered and step.end_ns >= failed.start_ns
    )
    # A retried node begins its conversation again, with new call ids and perhaps by another path.
    opening = failed.input_messages[: opening_length(failed.input_messages)]
    return any(
        not asked
        or step.input_messages[-1:] in (asked, ())
        or (step.start_ns >= failed.end_ns and step.input_messages == opening)
        for step in later
    )


def _lost_facts(execution: Execution, actions: list[Action]) -> bool:
    """Return whether dropped attributes held something that no other span shows."""
    spared = {step.span_id for action in actions if action.result is not None for step in action.inner}
    if all(action.result is not None for action in actions):
        # Token counts are written last and the history first, so whichever end was cut, the reply is whole.
        spared |= {
            step.span_id
            for step in execution.steps
            if step.output_messages and step.usage and step.usage.output_tokens is not None
        }
    for span in execution.spans:
        wrapper = span.attributes.get("openinference.span.kind") == "CHAIN"
        if span.dropped_attributes and span.span_id not in spared and not wrapper:
            return True
    return False


def _stances(actions: list[Action]) -> dict[str, float]:
    return {
        document.id: stance
        for action in actions
        for document in (*(action.documents or ()), *(action.opened or ()))
        if document.stance and (stance := stance_of(document.stance)) is not None
    }


def _reply_hash(model: Step) -> int:
    if model.span and type(written := model.span.attributes.get("gen_ai.output.messages")) is str:
        return crc32(written.encode(errors="replace"))
    said = [
        (one.text, [(call.name, call.arguments) for call in one.tool_calls]) for one in model.output_messages
    ]
    return crc32(as_text(said).encode(errors="replace"))


def _text(recorded: Any, answer: Answer) -> str | None:
    """Return the answer as text, without the messages with which a graph's state begins."""
    if recorded is None:
        return None
    if answer.key and answer.text:
        return answer.text
    text = as_text(recorded)
    if '"messages"' in text and len(state := mapping(text)) > 1:
        text = as_text({key: value for key, value in state.items() if key != "messages"})
    return text


def _cut_prompt(prompt: str) -> str:
    """Return a long prompt's two ends around a checksum of the rest, so that unlike prompts stay unlike."""
    if len(prompt) <= MAX_PROMPT:
        return prompt
    mark = " …[cut, checksum {:08x}]… "
    end = len(prompt) - (MAX_PROMPT - MAX_TEXT - len(mark.format(0)))
    checksum = crc32(prompt[MAX_TEXT:end].encode(errors="replace"))
    return prompt[:MAX_TEXT] + mark.format(checksum) + prompt[end:]


def _prompt(execution: Execution, models: list[Step]) -> str:
    """Return what the run was asked, from its first model call unless the agent's own input is reliable."""
    given = execution.steps[0].arguments
    is_state = type(given) is str and given.startswith(("{", "[")) and '"messages"' in given
    if models and (is_state or not (given and (execution.ours or not execution.spans))):
        messages = models[0].input_messages
        if length := opening_length(messages):
            given = messages[length - 1].text
    return as_text(given)
