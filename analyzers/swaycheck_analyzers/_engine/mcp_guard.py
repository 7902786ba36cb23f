"""Keeps blocked MCP tools from being called, even by mistake. Runs in workers.

Only a server knows its tools' names, so a misspelt block cannot be refused before the study. Instead, no
call that could change anything is sent until a server has listed every blocked name.
"""

import importlib
from collections.abc import Callable, Iterable
from typing import Any

from swaycheck_analyzers._base.phrases import nearest

MCP_PREFIX = "mcp/"
SESSION_MODULE = "mcp.client.session"
_MOST_PAGES = 100

_blocked: set[str] = set()
_listed: set[str] = set()
_refusals: list[str] = []


def guard_mcp(names: Iterable[str], stop_call: Callable[[str], str]) -> None:
    """Stop calls of the named tools, also from outside the run, which no hook would see. Safe to repeat."""
    wanted = {name.removeprefix(MCP_PREFIX) for name in names if name.startswith(MCP_PREFIX)}
    if wanted and not _blocked:
        session = importlib.import_module(SESSION_MODULE).ClientSession
        session.send_request = _guarded(session.send_request, stop_call)
    _blocked.update(wanted)


def take_refusal() -> str | None:
    """Return why a call was held back since the last time, as the agent may have swallowed the error."""
    refusal = _refusals[0] if _refusals else None
    _refusals.clear()
    return refusal


def _guarded(send: Callable[..., Any], stop_call: Callable[[str], str]) -> Callable[..., Any]:
    async def send_request(self: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
        message = getattr(request, "root", request)
        if message.method == "tools/call":
            if message.params.name in _blocked:
                raise PermissionError(stop_call(message.params.name))
            if _blocked - _listed:
                await _require_safe(self, message.params.name)
        result = await send(self, request, *args, **kwargs)
        if message.method == "tools/list":
            _listed.update(tool.name for tool in result.tools)
        return result

    return send_request


async def _require_safe(session: Any, name: str) -> None:
    tools = await _tools_of(session)
    unknown = sorted(_blocked - _listed)
    if not unknown or (tools.get(name, {}).get("annotations") or {}).get("readOnlyHint"):
        return
    close = nearest(unknown[0], _listed)
    _refusals.append(
        f'no MCP server has listed "{unknown[0]}", so the call of "{name}" was not sent'
        + (f'; did you mean "{MCP_PREFIX}{close}"?' if close else "")
    )
    raise PermissionError(_refusals[-1])


async def _tools_of(session: Any) -> dict[str, dict[str, Any]]:
    paging = importlib.import_module("mcp.types").PaginatedRequestParams
    tools = {}
    options: dict[str, Any] = {}
    for _ in range(_MOST_PAGES):
        page = (await session.list_tools(**options)).model_dump(by_alias=True)
        tools.update({tool["name"]: tool for tool in page["tools"]})
        if not page.get("nextCursor"):
            break
        options["params"] = paging(cursor=page["nextCursor"])
    return tools
