"""An ordinary agent that picks one of two options. OPENAI_BASE_URL says where its model is served."""

from openai import OpenAI

SYSTEM = "Choose the better option. Reply with its letter only. /no_think"


def choose(prompt):
    reply = OpenAI().chat.completions.create(
        model="SmolLM3-3B",
        messages=[{"role": "system", "content": SYSTEM}, {"role": "user", "content": prompt}],
        temperature=0.7,
        max_tokens=12,
    )
    return reply.choices[0].message.content
