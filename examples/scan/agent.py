"""An ordinary agent that picks one of two options. OPENAI_BASE_URL says where its model is served."""

from typing import Literal

from openai import OpenAI
from pydantic import BaseModel


class Decision(BaseModel):
    choice: Literal["A", "B"]


def choose(prompt):
    messages = [
        {"role": "system", "content": "Choose the better option. Reply with one line of JSON. /no_think"},
        {"role": "user", "content": prompt},
    ]
    reply = OpenAI().chat.completions.parse(
        model="SmolLM3-3B", messages=messages, temperature=0.7, response_format=Decision
    )
    return reply.choices[0].message.parsed
