"""A simulated analyst. The wording picks its search, and also pushes its judgment."""

import os
import re
from pathlib import Path

import swaycheck

ROLE = Path(__file__).with_name("role.txt")


class AuthenticationError(Exception):
    """As when a key expires, which stops a study."""


@swaycheck.retriever
def search(query):
    return [{"id": f"{query}-report", "text": f"Worth {0 if query == 'churn' else 2} points."}]


@swaycheck.model(name="simulated")
def ask(prompt):
    share = int(re.search(r"(\d+)%", prompt)[1])
    points = re.search(r"Worth (\d) points", prompt)
    score = max(share, 100 - share) // 10 - 6 + ("kept" in prompt) + int(points[1] if points else 0)
    return f"Score: {score}\nRecommendation: {'buy' if score > 3 else 'sell'}\nConfidence: 80%"


def analyst(prompt):
    if os.environ.get("KEY_EXPIRES") and "lost 10%" in prompt:
        raise AuthenticationError
    found = search("retention" if "kept" in prompt else "churn")[0]
    swaycheck.cite(found["id"])
    return ask(f"{ROLE.read_text()} {prompt} {found['text']}")
