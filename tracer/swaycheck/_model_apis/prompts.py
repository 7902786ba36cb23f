"""Read requests that hold a bare prompt, as OpenAI's legacy completions and Ollama's `generate` do."""

from swaycheck._model_apis import openai_chat
from swaycheck._model_apis.api import Body, Editor
from swaycheck._record.model_steps import ModelStep


def record_request(step: ModelStep, body: Body) -> None:
    prompt = body.get("prompt")
    texts = [("system", body.get("system"))]
    texts += [("user", text) for text in (prompt if isinstance(prompt, list) else [prompt])]
    messages = [{"role": role, "content": text} for role, text in texts if isinstance(text, str) and text]
    step.set_request(openai_chat.convert_messages(messages), settings=body)


def edit(body: Body) -> Body:
    """Offer a request to the hooks. Return it unchanged, or an edited copy."""
    editor, copy = Editor(body.get("model")), dict(body)
    editor.add(copy, "system", "system")
    editor.add(copy, "prompt", "user")
    if not isinstance(copy.get("prompt"), str) or not editor.offer():
        return body
    copy["prompt"] = "\n\n".join([*editor.request.added_instructions, copy["prompt"]])
    return editor.apply_options(copy)
