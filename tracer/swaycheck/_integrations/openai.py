"""The openai SDK: chat, responses, legacy completions and embeddings."""

from types import ModuleType
from typing import Any

from swaycheck._integrations import openai_chat, openai_responses
from swaycheck._integrations.stainless import Body, Endpoint, patch_sdk
from swaycheck._record import ModelStep


def _record_prompt(step: ModelStep, body: Body) -> None:
    prompt = body.get("prompt")
    prompts = prompt if isinstance(prompt, list) else [prompt]
    messages = [{"role": "user", "content": text} for text in prompts if isinstance(text, str)]
    step.set_request(openai_chat.convert_messages(messages), settings=body)


def _edit_prompt(body: Body) -> Body:
    editor, copy = openai_chat.Editor(body.get("model")), dict(body)
    editor.add(copy, "prompt", "user")
    if not isinstance(copy.get("prompt"), str) or not editor.offer():
        return body
    copy["prompt"] = "\n\n".join([*editor.request.added_instructions, copy["prompt"]])
    return editor.with_model(copy)


def _record_embedding_request(step: ModelStep, body: Body) -> None:
    step.set("gen_ai.embeddings.dimension.count", body.get("dimensions"))


def _record_embeddings(step: ModelStep, reply: Body) -> None:
    step.set("gen_ai.response.model", reply.get("model"))
    openai_chat.record_usage(step, reply.get("usage"))


_CHAT = Endpoint(
    "chat", openai_chat.record_request, openai_chat.record_reply, openai_chat.record_events, openai_chat.edit
)
_RESPONSES = Endpoint(
    "chat",
    openai_responses.record_request,
    openai_responses.record_reply,
    openai_responses.record_events,
    openai_responses.edit,
)
_ENDPOINTS = {
    "/chat/completions": _CHAT,
    "/responses": _RESPONSES,
    "/responses/compact": _RESPONSES,
    "/completions": Endpoint(
        "text_completion", _record_prompt, openai_chat.record_reply, openai_chat.record_events, _edit_prompt
    ),
    "/embeddings": Endpoint("embeddings", _record_embedding_request, _record_embeddings),
}


def _provider(client: Any) -> str:
    return "azure.ai.openai" if "Azure" in type(client).__name__ else "openai"


def install(module: ModuleType) -> None:
    patch_sdk(module, _provider, _ENDPOINTS.get)
