import sys

import pytest

from swaycheck_analyzers._base.errors import InputError
from tests.framing.helpers import diff, runs_of

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def between(one, other, model, prompts=(None, None)):
    runs = runs_of(2, lambda side, _: {"queries": ((one, other)[side],), "prompt": prompts[side]})
    return diff(runs, embedding_model=model).channels["keywords"].between


@pytest.mark.slow
def test_queries_of_like_meaning_are_close_in_any_language():
    pytest.importorskip("safetensors")
    unrelated = between("customer churn", "weather forecast", MODEL)
    assert between("customer churn", "client attrition", None) == 1
    assert between("customer churn", "client attrition", MODEL) < 0.7 * unrelated
    for translation in ("客户流失", "потеря клиентов"):
        assert between("loss of customers", translation, MODEL) < 0.3 * unrelated
    assert between("kept customers", "lost customers", MODEL, ("kept 77%", "lost 23%")) == 0
    assert between("kept", "lost", MODEL, ("kept 77%", "lost 23%")) == 0


def test_a_folder_without_a_model_is_refused(tmp_path):
    pytest.importorskip("safetensors")
    with pytest.raises(InputError, match=r"no config\.json.*Give the hub name"):
        between("a b", "c d", str(tmp_path))


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "swaycheck_analyzers._channels.encoder", raising=False)
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(InputError, match=r"swaycheck\[meaning\]"):
        between("a b", "c d", MODEL)
