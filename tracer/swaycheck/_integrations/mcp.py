"""Tool calls made by an MCP client, over any transport."""

import importlib
import json
from types import ModuleType
from typing import Any

from swaycheck._contract.hooks import Call
from swaycheck._contract.media import encoded_marker
from swaycheck._integrations.patching import FrameworkCall, Function, ToolError, around, is_recorded
from swaycheck._record.tool_steps import start_tool


class _McpCall(FrameworkCall):
    def dump(self, result: Any) -> Any:
        return result.model_dump(mode="json", by_alias=True, exclude_none=True)

    def load(self, data: Any) -> Any:
        if not (isinstance(data, dict) and isinstance(data.get("content"), list)):
            text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False, default=str)
            data = {"content": [{"type": "text", "text": text}]}
        return importlib.import_module("mcp.types").CallToolResult.model_validate(data)

    def record(self, result: Any) -> None:
        data = self.dump(result)
        parts = [_readable(block) for block in data.get("content", ())]
        value = data.get("structuredContent")
        if value is None:
            value = parts[0] if len(parts) == 1 else parts
        elif isinstance(value, dict) and list(value) == ["result"]:  # how servers wrap a list or a text
            value = value["result"]
        self.step.set_result(value)
        if data.get("isError"):
            self.step.end(ToolError(value))


def _readable(block: dict[str, Any]) -> Any:
    """Return a block's text, or a resource or an image with a marker for its encoded bytes."""
    if block["type"] == "text":
        return block["text"]
    fields = block.get("resource", block).items()
    return {key: encoded_marker(value) if key in {"data", "blob"} else value for key, value in fields}


async def _call_tool(
    original: Function, client: Any, name: str, arguments: Any = None, *args: Any, **kwargs: Any
) -> Any:
    step = None if is_recorded(name) else start_tool(name, arguments or {})
    if step is None:
        return await original(client, name, arguments, *args, **kwargs)
    step.set("mcp.method.name", "tools/call")

    def perform(call: Call) -> Any:
        given = dict(call.arguments) if call.arguments else arguments and {}
        return original(client, call.name, given, *args, **kwargs)

    return await _McpCall(step, Call("tool", name, arguments or {})).run_async(perform)


def install(module: ModuleType) -> None:
    # One call of `Client` may take several of its session's, when the tool asks for more input.
    owner = module.ClientSession if module.__name__.endswith(".session") else module.Client
    around(owner, "call_tool", _call_tool)
