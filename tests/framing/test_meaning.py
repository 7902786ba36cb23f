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
    pytest.importorskip("sentence_transformers")
    unrelated = between("customer churn", "weather forecast", MODEL)
    assert between("customer churn", "client attrition", None) == 1
    related = between("customer churn", "client attrition", MODEL)
    assert (related, unrelated) == pytest.approx((0.58, 0.94), abs=0.005)  # as docs/benchmarks.md says
    for translation in ("客户流失", "потеря клиентов"):
        assert between("loss of customers", translation, MODEL) < 0.3 * unrelated
    assert between("kept customers", "lost customers", MODEL, ("kept 77%", "lost 23%")) == 0
    assert between("kept", "lost", MODEL, ("kept 77%", "lost 23%")) == 0


@pytest.mark.slow
def test_a_models_folder_gives_what_its_name_gives(tmp_path):
    pytest.importorskip("sentence_transformers")
    from huggingface_hub import hf_hub_download

    for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
        (tmp_path / name).symlink_to(hf_hub_download(MODEL, name))
    texts = ("Customer churn", "потеря клиентов")
    assert between(*texts, str(tmp_path)) == pytest.approx(between(*texts, MODEL), abs=1e-5)


@pytest.mark.slow
def test_a_folder_without_a_model_is_refused(tmp_path):
    pytest.importorskip("sentence_transformers")
    with pytest.raises(InputError, match=r"cannot be loaded.*Give the hub name"):
        between("a b", "c d", str(tmp_path))


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(InputError, match="pip install sentence-transformers"):
        between("a b", "c d", "any/model")
