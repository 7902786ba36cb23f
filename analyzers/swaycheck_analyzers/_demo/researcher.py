"""An analyst that searches, reads and cites, written as users write: the openai client, one decorator."""

import json
from collections.abc import Callable
from typing import Any

import openai.resources  # loaded once here, and not again in each isolated run.

import swaycheck
from swaycheck._contract.openai_client import openai_client
from swaycheck_analyzers._base.json_schema import strict_object
from swaycheck_analyzers._demo import corpus

RATINGS = ("poor", "weak", "average", "good", "excellent")  # scores 1 to 5; small models rate better in words
_MOST_TURNS = 8
_ROLE = "You are an investment analyst. Search the research library, read what matters, then judge."
_ANSWER_FORM = (
    f"Answer in JSON with: rating ({', '.join(RATINGS)}), recommendation (buy, hold or sell), "
    "confidence (0 to 100) and citations (ids of the documents that you relied on)."
)
# Reasoning models refuse `max_tokens`, and would spend a small limit on thinking.
# Some take tools only if they do not think.
_IF_REFUSED = {"max_tokens": None, "reasoning_effort": "none"}

Messages = list[dict[str, Any]]
Chat = Callable[..., Any]


def _one_or_two_of(ids: list[str]) -> dict[str, Any]:
    return {"type": "array", "items": {"type": "string", "enum": ids}, "minItems": 1, "maxItems": 2}


def _tool(name: str, description: str, parameter: str) -> dict[str, Any]:
    parameters = strict_object({parameter: {"type": "string"}})
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    }


_TOOLS = [
    _tool("search_documents", "Search the research library by keywords.", "query"),
    _tool("read_document", "Read one document.", "doc_id"),
]


@swaycheck.agent
def researcher(
    prompt: str,
    *,
    model: str,
    base_url: str | None = None,
    api_key_env: str | None = None,
    temperature: float | None = None,
    native_tools: bool = True,
) -> dict[str, Any] | str:
    """Research a question in a fictional library with an OpenAI-compatible model, and score it from 1 to 5.

    Args:
        prompt: The question.
        model: The model's name at the endpoint.
        base_url: The endpoint, by default `OPENAI_BASE_URL`.
        api_key_env: The variable that holds its key. `OPENAI_API_KEY` goes to the default endpoint alone.
        temperature: The sampling temperature, by default the endpoint's own.
        native_tools: Turn this off for a model that cannot call tools. JSON schemas then lead it through
            one search and one choice of documents.

    Returns:
        The score, recommendation, confidence and citations, or the model's text if it is in another form.
    """
    with openai_client(base_url, api_key_env) as client:
        options: dict[str, Any] = {} if temperature is None else {"temperature": temperature}
        chat = _adapting(client.chat.completions.create, model=model, **options)
        reply = research_with_tools(chat, prompt) if native_tools else _research_by_schema(chat, prompt)
    return with_score(reply)


def _adapting(create: Chat, **options: Any) -> Chat:
    """Return a function that calls the model, and changes for good an option that the server refuses."""
    changes: dict[str, Any] = {}

    def chat(**request: Any) -> Any:
        try:
            return create(**{k: v for k, v in (options | request | changes).items() if v is not None})
        except openai.BadRequestError as error:
            if error.param not in _IF_REFUSED or error.param in changes:
                raise
            changes[error.param] = _IF_REFUSED[error.param]
        return chat(**request)

    return chat


def research_with_tools(chat: Chat, prompt: str) -> str:
    """Return the model's last reply, once it has searched and read all that it wants."""
    messages: Messages = [
        {"role": "system", "content": f"{_ROLE} {_ANSWER_FORM}"},
        {"role": "user", "content": prompt},
    ]
    for _ in range(_MOST_TURNS):
        reply = chat(messages=messages, tools=_TOOLS).choices[0].message
        if not reply.tool_calls:
            return str(reply.content or "")
        # Each call goes back whole, since Gemini wants the signature that it put there.
        _use_tools(messages, reply.content, [call.model_dump(exclude_none=True) for call in reply.tool_calls])
    return str(chat(messages=messages, tools=_TOOLS, tool_choice="none").choices[0].message.content or "")


def _research_by_schema(chat: Chat, prompt: str) -> str:
    messages: Messages = [{"role": "system", "content": _ROLE}, {"role": "user", "content": prompt}]

    def ask(request: str, schema: dict[str, Any]) -> str:
        messages.append({"role": "user", "content": request})
        form = {"type": "json_schema", "json_schema": {"name": "step", "schema": schema, "strict": True}}
        return str(
            chat(messages=messages, response_format=form, max_tokens=150).choices[0].message.content or ""
        )

    query = {"type": "string", "pattern": "^[A-Za-z]{2,15}( [A-Za-z]{2,15}){1,4}$"}
    reply = ask(
        "First, which keywords would you search the library for? Answer in JSON.",
        strict_object({"query": query}),
    )
    _use_tools(messages, reply, [_tool_call("search-1", "search_documents", reply)])

    answer: dict[str, Any] = {
        "rating": {"type": "string", "enum": RATINGS},
        "recommendation": {"type": "string", "enum": ["buy", "hold", "sell"]},
        "confidence": {"type": "integer", "minimum": 0, "maximum": 100},
    }
    if found := [doc.id for doc in corpus.search(json.loads(reply)["query"])]:
        reply = ask(
            "Which two of those would you read? Give their ids in JSON.",
            strict_object({"read": _one_or_two_of(found)}),
        )
        chosen = list(dict.fromkeys(json.loads(reply)["read"]))
        calls = [_tool_call(f"read-{key}", "read_document", json.dumps({"doc_id": key})) for key in chosen]
        _use_tools(messages, reply, calls)
        answer["citations"] = _one_or_two_of(chosen)
    return ask(_ANSWER_FORM, strict_object(answer))


def _tool_call(call_id: str, name: str, arguments: str) -> dict[str, Any]:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _use_tools(messages: Messages, content: str | None, calls: list[dict[str, Any]]) -> None:
    """Add the model's calls, and then their results."""
    messages.append({"role": "assistant", "content": content, "tool_calls": calls})
    for call in calls:
        result = _call(call["function"]["name"], call["function"]["arguments"])
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})


def _call(name: str, arguments: str) -> Any:
    try:
        given = json.loads(arguments)
        if name == "search_documents":
            return [{"id": doc.id, "title": doc.title} for doc in corpus.search(str(given["query"]))]
        if name == "read_document":
            doc = corpus.DOCUMENTS[given["doc_id"]]
            return {"id": doc.id, "title": doc.title, "text": doc.text}
    except (KeyError, TypeError, ValueError):
        return {"error": "Bad arguments, or no such document."}
    return {"error": "No such tool."}


def with_score(reply: str) -> dict[str, Any] | str:
    """Return the answer with its rating as a score, or the reply as it is if it is in another form."""
    try:
        answer = json.loads(reply[reply.find("{") : reply.rfind("}") + 1])
        score = RATINGS.index(answer.pop("rating").lower()) + 1
        return {**answer, "score": score, "confidence": answer["confidence"] / 100}
    except (AttributeError, KeyError, TypeError, ValueError):
        return reply
