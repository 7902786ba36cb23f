"""LangChain's tools and retrievers."""

import importlib
from types import ModuleType
from typing import Any

from swaycheck._contract.hooks import Call
from swaycheck._integrations.hits import hit_of
from swaycheck._integrations.patching import FrameworkCall, Function, ToolError, around, is_recorded, is_same
from swaycheck._record.guard import guarded
from swaycheck._record.steps import LiveStep
from swaycheck._record.tool_steps import start_retrieval, start_tool


def _is_message(value: Any) -> bool:
    return getattr(value, "type", None) == "tool" if hasattr(type(value), "model_fields") else False


class _ToolInvocation(FrameworkCall):
    def __init__(
        self, step: LiveStep, tool: Any, given: Any, arguments: dict[str, Any], call_id: Any
    ) -> None:
        super().__init__(step, Call("tool", tool.name, dict(arguments)))
        self._given, self._arguments, self._call_id = given, arguments, call_id

    def input_for(self, call: Call) -> Any:
        if is_same(call.arguments, self._arguments):
            return self._given
        given = self._given if isinstance(self._given, dict) else {}
        injected = {key: value for key, value in given.items() if key not in self._arguments}
        return injected | dict(call.arguments)

    def dump(self, result: Any) -> Any:
        if not _is_message(result):
            return result
        if result.artifact is None:
            return result.content
        return {"content": result.content, "artifact": result.artifact}

    def load(self, data: Any) -> Any:
        artifact = None
        if self._call_id and isinstance(data, dict) and set(data) == {"content", "artifact"}:
            data, artifact = data["content"], data["artifact"]
        base = importlib.import_module("langchain_core.tools.base")
        return base._format_output(data, artifact, self._call_id, self.call.name, "success")

    def record(self, result: Any) -> None:
        self.step.set_result(result.content if _is_message(result) else result)
        if _is_message(result) and result.status == "error":
            self.step.end(ToolError(result.content))


@guarded
def _start_tool(tool: Any, given: Any, call_id: str | None) -> _ToolInvocation | None:
    if is_recorded(tool.name):
        return None
    if not isinstance(given, dict):
        arguments = {next(iter(tool.args), "input"): given}
    else:  # without the graph's state, store and runtime, which the model did not supply
        arguments = getattr(tool, "_filter_injected_args", dict)(given)
    step = start_tool(tool.name, arguments, call_id=call_id)
    return _ToolInvocation(step, tool, given, arguments, call_id) if step else None


def _run(original: Function, tool: Any, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
    traced = _start_tool(tool, tool_input, kwargs.get("tool_call_id"))
    if traced is None:
        return original(tool, tool_input, *args, **kwargs)
    return traced.run(lambda call: original(tool, traced.input_for(call), *args, **kwargs))


async def _run_async(original: Function, tool: Any, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
    traced = _start_tool(tool, tool_input, kwargs.get("tool_call_id"))
    if traced is None:
        return await original(tool, tool_input, *args, **kwargs)
    return await traced.run_async(lambda call: original(tool, traced.input_for(call), *args, **kwargs))


class _Retrieval(FrameworkCall):
    def dump(self, result: Any) -> Any:
        if not isinstance(result, list | tuple):
            return result
        return [
            {"id": item.id, "page_content": item.page_content, "metadata": dict(item.metadata)}
            if hasattr(item, "page_content")
            else item
            for item in result
        ]

    def load(self, data: Any) -> Any:
        document = importlib.import_module("langchain_core.documents").Document
        return [
            document(item) if isinstance(item, str) else document(**item) if isinstance(item, dict) else item
            for item in ([data] if isinstance(data, str) else data)
        ]

    def record(self, result: Any) -> None:
        if isinstance(found := self.dump(result), list):
            documents = [
                hit_of(item.get("id"), item.get("page_content"), item.get("metadata") or {})
                for item in found
                if isinstance(item, dict)
            ]
            self.step.set_content("gen_ai.retrieval.documents", documents)


@guarded
def _start_retrieval(retriever: Any, query: Any) -> _Retrieval | None:
    name = retriever.get_name()
    step = start_retrieval(name, query)
    return _Retrieval(step, Call("search", name, {"query": query})) if step else None


def _invoke(original: Function, retriever: Any, input: Any, *args: Any, **kwargs: Any) -> Any:  # noqa: A002
    traced = _start_retrieval(retriever, input)
    if traced is None:
        return original(retriever, input, *args, **kwargs)
    return traced.run(lambda call: original(retriever, call.arguments["query"], *args, **kwargs))


async def _invoke_async(original: Function, retriever: Any, input: Any, *args: Any, **kwargs: Any) -> Any:  # noqa: A002
    traced = _start_retrieval(retriever, input)
    if traced is None:
        return await original(retriever, input, *args, **kwargs)
    return await traced.run_async(lambda call: original(retriever, call.arguments["query"], *args, **kwargs))


def install(module: ModuleType) -> None:
    if module.__name__.endswith(".retrievers"):
        around(module.BaseRetriever, "invoke", _invoke)
        around(module.BaseRetriever, "ainvoke", _invoke_async)
    else:
        around(module.BaseTool, "run", _run)
        around(module.BaseTool, "arun", _run_async)
