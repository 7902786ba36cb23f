"""The openai SDK: chat, responses, legacy completions and embeddings."""

from types import ModuleType
from typing import Any

from swaycheck._integrations.stainless import patch_sdk
from swaycheck._model_apis import known

_APIS = {
    "/chat/completions": known.CHAT,
    "/responses": known.RESPONSES,
    "/responses/compact": known.RESPONSES,
    "/completions": known.COMPLETIONS,
    "/embeddings": known.EMBEDDINGS,
}


def _provider(client: Any) -> str:
    return "azure.ai.openai" if "Azure" in type(client).__name__ else "openai"


def install(module: ModuleType) -> None:
    patch_sdk(module, _provider, _APIS)
