"""An ordinary agent, on a model that is served on this machine."""

from typing import Literal

from openai import OpenAI
from pydantic import BaseModel

import swaycheck

ROLE = "You are an investment analyst. Reply with one line of JSON."


class Rating(BaseModel):
    score: Literal[1, 2, 3, 4, 5]
    recommendation: Literal["buy", "hold", "sell"]
    confidence: int


@swaycheck.agent
def analyst(prompt, role=ROLE):
    client = OpenAI(base_url="http://127.0.0.1:8391/v1", api_key="unused")
    messages = [{"role": "system", "content": role}, {"role": "user", "content": prompt}]
    reply = client.chat.completions.parse(
        model="SmolLM3-3B", messages=messages, temperature=0.7, response_format=Rating
    )
    return reply.choices[0].message.parsed
