"""An ordinary tool-calling agent. `@swaycheck.agent` is the only change made to it."""

import json
import os

from openai import OpenAI

import swaycheck

# A fictional company's files, standing in for your search service.
NOTES = {
    "note-1": "Renewal rates are highest among the largest, most loyal accounts.",
    "note-2": "Churn rose after the price increase, and cancellations cite poor support.",
    "note-3": "Rivals report renewal rates between 75% and 85%.",
}
SEARCH = {
    "type": "function",
    "function": {
        "name": "search_notes",
        "description": "Search the company's notes by keywords.",
        "parameters": {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
    },
}
INSTRUCTIONS = (
    "You are an equity analyst. Search the notes first. Then give 'Score: N/5', "
    "'Recommendation: buy, hold or sell' and 'Confidence: N%', and cite notes by id."
)


def search_notes(query: str) -> list[dict[str, str]]:
    words = query.lower().split()
    return [{"id": key, "text": text} for key, text in NOTES.items() if any(w in text.lower() for w in words)]


@swaycheck.agent
def analyst(prompt: str) -> str:
    client = OpenAI()  # reads OPENAI_API_KEY and OPENAI_BASE_URL
    model = os.environ.get("MODEL", "gpt-4o-mini")
    messages = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": prompt}]
    for _ in range(6):
        reply = (
            client.chat.completions.create(model=model, messages=messages, tools=[SEARCH]).choices[0].message
        )
        if not reply.tool_calls:
            return reply.content
        messages.append(reply)
        for call in reply.tool_calls:
            found = search_notes(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(found)})
    raise RuntimeError("The model kept searching and never answered.")
