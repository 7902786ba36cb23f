"""Three analysts debate a fictional company through the `openai` client. The traces are all an audit needs.

export OPENAI_API_KEY=...      # and OPENAI_BASE_URL for another provider or a local server
python panel.py gpt-4o-mini
swaycheck debate audit .swaycheck/traces --html audit.html
"""

import sys

from openai import OpenAI

import swaycheck

ROUNDS = 2
ARCHIVE = {
    "optimist": {
        "id": "release",
        "entity": "Norvik",
        "published": "2025-02-27T07:00:00Z",
        "text": "Norvik reported revenue of $1.2 billion for the year, up 12% from a year earlier. "
        "The operating margin rose from 10% to 12%, and the company kept 77% of its customers.",
    },
    "sceptic": {
        "id": "wire-story",
        "entity": "Norvik",
        "published": "2025-02-27T07:20:00Z",
        "text": "Norvik posted revenue of $1,200 million for the year, up 12% on a year earlier. "
        "Its operating margin climbed from 10% to 12%, and the firm kept 77% of its customers.",
    },
    "accountant": {
        "id": "credit-note",
        "entity": "Norvik",
        "published": "2025-03-04T09:00:00Z",
        "text": "Norvik must refinance $640 million of bonds by June, and holds $90 million in cash.",
    },
}
client = OpenAI()


@swaycheck.retriever
def search(query: str, desk: str) -> list[dict[str, str]]:
    return [ARCHIVE[desk]]


@swaycheck.agent
def analyst(model: str, name: str, peers: dict[str, str]) -> str:
    prompt = "\n".join(document["text"] for document in search("Norvik results", name))
    if peers:
        prompt += "\n\nYour colleagues said:\n" + "\n".join(f"{peer}: {said}" for peer, said in peers.items())
    prompt += "\n\nShould we buy, hold or sell Norvik? Begin with `Recommendation:`, then give one reason."
    messages = [{"role": "system", "content": f"You are the {name}."}, {"role": "user", "content": prompt}]
    reply = client.chat.completions.create(model=model, messages=messages, max_tokens=60)
    return reply.choices[0].message.content


@swaycheck.agent
def panel(model: str) -> None:
    said: dict[str, str] = {}
    for round_ in range(ROUNDS):
        heard, said = said, {}
        for name in ARCHIVE:
            with swaycheck.labels(agent=name, round=round_):
                said[name] = analyst(
                    model, name, {peer: text for peer, text in heard.items() if peer != name}
                )


with swaycheck.labels(
    event="Norvik results", entity="Norvik", time="2025-03-03T16:00:00Z", planned_rounds=ROUNDS
):
    panel(sys.argv[1])
