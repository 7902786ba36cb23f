"""Asks an agent's own model for its first judgment, in a run that goes no further. Runs in workers.

Going through the agent gets its real client, model, settings and instructions, whatever the SDK.
"""

from collections.abc import Callable, Generator, Mapping
from typing import TYPE_CHECKING, Any

from swaycheck._contract.hooks import Call, Hook, ModelRequest
from swaycheck_analyzers._engine.attempt import run_to_end
from swaycheck_analyzers._engine.failures import trouble_of

if TYPE_CHECKING:
    from swaycheck_analyzers._read.answers.declared import FieldSpec

OPENING = "Before any research, give your first impression"  # fixed, as stored traces are searched for it


def question(fields: Mapping[str, "FieldSpec"], scale: tuple[float, float] | None) -> str:
    """Return the question for the first declared field, or else for a score."""
    name, spec = next(iter(fields.items()), ("score", None))
    scale = spec.scale if spec else scale
    wanted, form = "number", " from {:g} to {:g}".format(*scale) if scale else ""
    if spec and spec.labels:
        # A label's own name may be the user's alone, where its spellings are those of the prompt.
        groups = spec.labels.values() if isinstance(spec.labels, dict) else spec.labels
        choices = (one for group in groups for one in (group if isinstance(group, tuple) else (group,)))
        wanted, form = "choice", f", one of: {', '.join(map(str, choices))}"
    subject = f"of the {name}" if spec else "as a score"
    asked = f" {spec.ask}" if spec and spec.ask else ""
    return f'{OPENING} {subject}{form}.{asked} Reply with JSON alone, in the form {{"{name}": <{wanted}>}}.'


class _Answered(BaseException):
    """Not an Exception, so that the agent's own retries let it pass."""


class Probe(Hook):
    """Turns the first model call that holds the fact into the question, and stops the agent after it."""

    def __init__(self, fact: str, question: str) -> None:
        self._fact, self._question = fact, question
        self._asked = False

    def intercept(self, call: Call) -> Generator[Call, Any, Any]:
        if self._asked:
            raise _Answered
        return (yield call)

    def edit_request(self, request: ModelRequest) -> None:
        if self._asked:
            raise _Answered
        users = [passage for passage in request.passages if passage.role == "user"]
        if not users or not any(self._fact in passage.text for passage in request.passages):
            return
        # A last message without the fact asks for the agent's next step, which the question replaces.
        opening = f"{users[-1].text}\n\n" if self._fact in users[-1].text or len(users) == 1 else ""
        users[-1].text = f"{opening}{self._question}"
        request.text_only = self._asked = True

    def wrap(self, agent: Callable[..., Any]) -> Callable[..., None]:
        """Return the agent, forgiven for choking on the probe's reply, which is read from the trace."""

        def probe(*args: Any, **kwargs: Any) -> None:
            try:
                run_to_end(agent(*args, **kwargs))
            except BaseException as error:
                if not self._asked or trouble_of(error)[0] is not None:
                    raise

        return probe
