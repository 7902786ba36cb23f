"""Mend the order of a run's steps where its clock was set back between a failed call and its retry."""

from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.steps import Step


def put_retries_last(root: Span, steps: list[Step]) -> None:
    """Move a call that was answered after the same call that failed, if their times cannot both be true.

    They cannot if the answered one began before its run did, or the failed one after its run had ended.
    """
    for failed in [step for step in steps if step.kind == "model" and step.unanswered]:
        retries = [
            step
            for step in steps
            if step.kind == "model"
            and step.end_ns < failed.start_ns
            and (step.start_ns < root.start_ns or failed.start_ns > root.end_ns)
            and not step.unanswered
            and step.input_messages == failed.input_messages
        ]
        if retries:
            retry = min(retries, key=lambda step: step.start_ns)
            shift = failed.end_ns + 1 - retry.start_ns
            for step in [step for step in steps if step is retry or step.start_ns < root.start_ns]:
                step.start_ns += shift
                step.end_ns += shift
