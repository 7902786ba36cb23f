"""LangChain's chat and text models.

Each call is provisional: where it goes on to an SDK or HTTP library that we trace, what crossed the wire is
recorded in its place. So this file's own record is of local models, unknown providers and cache hits.
"""

import importlib
import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from swaycheck._integrations import langchain_messages
from swaycheck._integrations.patching import Function, around
from swaycheck._integrations.stream_proxies import watch_stream
from swaycheck._model_apis.openai_chat import convert_tools
from swaycheck._record.guard import guarded
from swaycheck._record.intercept import wants_request
from swaycheck._record.model_steps import inside_model, start_model


class _LangChainModelCall:
    """One call of a LangChain model.

    `messages` is what to send, once the hooks have seen it. `step` is None inside another model call.
    """

    def __init__(self, model: Any, messages: list[Any], options: dict[str, Any]) -> None:
        self._options = options
        self._settings = _settings(model) or {}
        name = options.get("model") or self._settings.get("model_name") or type(model).__name__
        offer = wants_request()
        self.messages = langchain_messages.edit(name, messages, options) if offer else messages
        self.step = start_model(
            self._settings.get("provider"), options.get("model") or name, provisional=True
        )
        if self.step:
            self.step.offered |= offer

    @contextmanager
    def _made(self) -> Iterator[list[Any]]:
        """Record the call that the block makes. The block adds its result to the list that is yielded."""
        results: list[Any] = []
        if self.step is None:
            yield results
            return
        with self.step.running():
            try:
                yield results
            finally:
                self._record(lambda: [reply for result in results for reply in _replies(result)])
        self.step.end()

    def run(self, original: Function, /, *args: Any, **kwargs: Any) -> Any:
        if inspect.iscoroutinefunction(original):
            return self._run_async(original, *args, **kwargs)
        with self._made() as results:
            results.append(original(*args, **kwargs))
        return results[0]

    async def _run_async(self, original: Function, /, *args: Any, **kwargs: Any) -> Any:
        with self._made() as results:
            results.append(await original(*args, **kwargs))
        return results[0]

    def watch(self, stream: Any) -> Any:
        chunks: list[Any] = []

        def replies() -> list[Any]:
            if chunks and not isinstance(chunks[0], str):
                return [chunks[0] + chunks[1:]]  # merging pair by pair takes quadratic time
            return ["".join(chunks)]

        if self.step is None:
            return stream
        return watch_stream(stream, self.step, chunks.append, lambda: self._record(replies))

    def watch_events(self, events: Any, assembled: Any) -> Any:
        """Watch an event stream, and end the step once `assembled` is done, since LangChain then stops."""
        step = self.step
        if step is None:
            return events

        def summarise() -> None:
            self._record(lambda: [assembled.output_message] if assembled.output_message else [])

        def end_if_done(event: Any) -> None:
            if assembled.done:
                summarise()
                step.end()

        return watch_stream(events, step, end_if_done, summarise)

    @guarded
    def _record(self, replies: Function) -> None:
        """Record the request and the replies, unless an inner layer has recorded the call."""
        if self.step and not self.step.superseded:
            self.step.set_request(
                [langchain_messages.convert(message) for message in self.messages],
                tools=convert_tools(self._options.get("tools")),
                settings=self._settings | self._options,
            )
            langchain_messages.record_replies(self.step, replies())


@guarded
def _settings(model: Any) -> dict[str, Any]:
    return {key.removeprefix("ls_"): value for key, value in model._get_ls_params().items()}


def _replies(result: Any) -> Iterator[Any]:
    for generation in result.generations:
        if isinstance(generation, list):  # a text model's choices for one prompt
            yield from (choice.text for choice in generation)
        else:
            yield generation.message


def _generate(original: Function, llm: Any, /, messages: list[Any], *args: Any, **kwargs: Any) -> Any:
    call = _LangChainModelCall(llm, messages, kwargs)
    return call.run(original, llm, call.messages, *args, **kwargs)


def _stream_events(original: Function, llm: Any, /, messages: list[Any], **kwargs: Any) -> Any:
    if inside_model():  # `invoke` streams this way too
        return original(llm, messages, **kwargs)
    call = _LangChainModelCall(llm, messages, kwargs)
    return call.watch_events(original(llm, call.messages, **kwargs), kwargs["stream"])


def _stream(original: Function, llm: Any, /, input: Any, *args: Any, **kwargs: Any) -> Any:  # noqa: A002
    prompt = llm._convert_input(input)
    messages = prompt.to_messages()
    call = _LangChainModelCall(llm, messages, kwargs)
    given = input
    if call.messages is not messages:
        is_plain_text = hasattr(prompt, "text") and not hasattr(llm, "_generate_with_cache")
        given = langchain_messages.as_prompt(call.messages) if is_plain_text else call.messages
    return call.watch(original(llm, given, *args, **kwargs))


def _complete(original: Function, llm: Any, /, prompts: list[str], *args: Any, **kwargs: Any) -> Any:
    human = importlib.import_module("langchain_core.messages").HumanMessage
    messages = [human(prompt) for prompt in prompts]
    call = _LangChainModelCall(llm, messages, kwargs)
    if call.messages is not messages:
        added = call.messages[: -len(prompts)]
        prompts = [langchain_messages.as_prompt([*added, edited]) for edited in call.messages[len(added) :]]
    return call.run(original, llm, prompts, *args, **kwargs)


def install(module: ModuleType) -> None:
    if module.__name__.endswith(".llms"):
        owner = module.BaseLLM
        around(owner, "_generate_helper", _complete)
        around(owner, "_agenerate_helper", _complete)
    else:
        owner = module.BaseChatModel
        around(owner, "_generate_with_cache", _generate)
        around(owner, "_agenerate_with_cache", _generate)
        around(owner, "_iter_v2_events", _stream_events, optional=True)
        around(owner, "_aiter_v2_events", _stream_events, optional=True)
    around(owner, "stream", _stream)
    around(owner, "astream", _stream)
