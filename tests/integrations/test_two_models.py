"""Traffic through the OpenAI SDK, compared by its labels."""

import random

import openai
import pytest

import swaycheck
import swaycheck_analyzers as sa
from tests.integrations import replies


@pytest.fixture
def rate(world, monkeypatch):
    dice = random.Random(0)

    def chat(_, body):
        score = dice.choice([2, 2, 2, 3]) + 2 * (body["model"] == "generous")
        choice = {"index": 0, "message": {"role": "assistant", "content": f"Score: {score}"}}
        return {"id": replies.new_id("chatcmpl"), "model": body["model"], "choices": [choice]}

    monkeypatch.setattr(replies, "MODELS", {"/chat/completions": chat})
    client = openai.OpenAI(base_url=world.url, api_key="none")

    @swaycheck.agent
    def rate(prompt, model):
        reply = client.chat.completions.create(model=model, messages=[{"role": "user", "content": prompt}])
        return reply.choices[0].message.content

    return rate


@pytest.mark.slow
@pytest.mark.parametrize(
    ("new", "repeats", "verdict"), [("generous", 10, "diverges"), ("twin", 100, "invariant")]
)
def test_two_models_are_compared_once_the_model_is_said_to_vary(rate, tmp_path, new, repeats, verdict):
    for model in ["old", new] * repeats:
        with swaycheck.labels(arm=model):
            rate("Rate it from 1 to 5.", model)
    assert sa.diff(tmp_path / "traces", scale=(1, 5)).verdict == "inconclusive"
    result = sa.diff(tmp_path / "traces", scale=(1, 5), varies=["model"])
    assert result.verdict == verdict
    assert "the model" in str(result).splitlines()[0].lower()


@pytest.mark.slow
def test_traffic_without_labels_is_pointed_to_scan(rate, tmp_path):
    for firm in range(3):
        rate(f"Rate firm {firm} from 1 to 5.", "old")
    with pytest.raises(sa.InputError, match="swaycheck scan"):
        sa.diff(tmp_path / "traces")
