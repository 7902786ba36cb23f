"""A scripted agent that a wording sways, with the values that are hard to carry through other programs."""

import random
from contextlib import suppress

import swaycheck


@swaycheck.retriever
def search(query):
    side = "risk" if "отток" in query else "strength"
    return [{"id": f"{side}-{n}", "title": f"客户 {n}", "content": "…"} for n in random.sample(range(6), 4)]


@swaycheck.reader
def read(document_id):
    return f"The text of {document_id}. " + "Выручка выросла. " * 3000


@swaycheck.tool
def ratio(a, b):
    return a / b


@swaycheck.agent
def analyst(prompt):
    worried = "not renewed" in prompt
    found = search("отток churn warning signs" if worried else "loyalty pricing power")
    for document in found[:2]:
        read(document["id"])
    swaycheck.cite(found[0]["id"])
    with suppress(ZeroDivisionError):
        ratio(77, 0 if worried else 100)
    return {
        "score": random.choice([2, 3] if worried else [4, 5]),
        "recommendation": "sell" if worried else "buy",
        "confidence": random.choice([0.6, 0.7]),
    }
