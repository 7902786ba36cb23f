"""The tools of smolagents, DSPy and LlamaIndex, whose calls in code or in prose do not show on the wire."""

import importlib
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, NamedTuple

from swaycheck._contract.hooks import Call
from swaycheck._integrations.patching import FrameworkCall, Function, ToolError, around, is_recorded, is_same
from swaycheck._record.guard import guarded
from swaycheck._record.tool_steps import start_tool


class _LlamaCall(FrameworkCall):
    def dump(self, result: Any) -> Any:
        return result.content

    def load(self, data: Any) -> Any:
        output = importlib.import_module("llama_index.core.tools").ToolOutput
        given = dict(self.call.arguments)
        return output(content=str(data), tool_name=self.call.name, raw_input=given, raw_output=data)

    def record(self, result: Any) -> None:
        self.step.set_result(result.content)
        if result.is_error:
            self.step.end(ToolError(result.content))


class _Tools(NamedTuple):
    """How one framework calls a tool."""

    owner: str
    method: str
    async_method: str | None
    name: Callable[[Any], str | None]  # None for the framework's own tool that only hands the answer in
    parameters: Callable[[Any], Iterable[str]]
    plumbing: Callable[[Any], str | None] = lambda tool: None  # a keyword that the framework itself passes
    call: type[FrameworkCall] = FrameworkCall


def _dspy_name(tool: Any) -> str | None:
    is_own = (getattr(tool.func, "__module__", None) or "").startswith("dspy.")
    return None if is_own and tool.name in ("finish", "submit") else tool.name


_FRAMEWORKS = {
    "smolagents.tools": _Tools(
        "Tool",
        "__call__",
        None,
        lambda tool: None if tool.name == "final_answer" else tool.name,
        lambda tool: tool.inputs,
        lambda tool: "sanitize_inputs_outputs",
    ),
    "dspy.adapters.types.tool": _Tools("Tool", "__call__", "acall", _dspy_name, lambda tool: ()),
    "llama_index.core.tools.function_tool": _Tools(
        "FunctionTool",
        "call",
        "acall",
        lambda tool: tool.metadata.get_name(),
        lambda tool: tool.metadata.get_parameters_dict()["properties"],
        lambda tool: tool.ctx_param_name,
        _LlamaCall,
    ),
}


@guarded
def _start(tools: _Tools, tool: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> FrameworkCall | None:
    name = tools.name(tool)
    if name is None or is_recorded(name):
        return None
    names = list(tools.parameters(tool)) if args else []
    # smolagents also takes all the arguments as one dict.
    is_whole = len(args) == 1 and type(args[0]) is dict and set(args[0]) <= set(names)
    arguments = dict(args[0] if is_whole else zip(names, args, strict=False)) | kwargs
    arguments.pop(tools.plumbing(tool) or "", None)
    step = start_tool(name, arguments)
    return tools.call(step, Call("tool", name, arguments)) if step else None


def _wrapper(tools: _Tools, *, is_async: bool) -> Function:
    def call_tool(original: Function, tool: Any, /, *args: Any, **kwargs: Any) -> Any:
        traced = _start(tools, tool, args, kwargs)
        if traced is None:
            return original(tool, *args, **kwargs)
        given = dict(traced.call.arguments)

        def perform(call: Call) -> Any:
            if is_same(call.arguments, given):
                return original(tool, *args, **kwargs)
            plumbing = {key: value for key, value in kwargs.items() if key not in given}
            return original(tool, **plumbing, **call.arguments)

        return traced.run_async(perform) if is_async else traced.run(perform)

    return call_tool


def install(module: ModuleType) -> None:
    tools = _FRAMEWORKS[module.__name__]
    owner = getattr(module, tools.owner)
    around(owner, tools.method, _wrapper(tools, is_async=False))
    if tools.async_method:
        around(owner, tools.async_method, _wrapper(tools, is_async=True))
