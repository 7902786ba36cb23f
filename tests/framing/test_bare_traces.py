"""Traces without their content, or with only the type of a result."""

import sqlite3

import pytest

import swaycheck
import swaycheck_analyzers as sa
from swaycheck._contract.recording import CONTENT_VARIABLE

search = swaycheck.retriever(lambda query: [{"id": query}], name="search")


@pytest.fixture
def record(tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYCHECK_DIR", str(tmp_path))
    monkeypatch.setenv(CONTENT_VARIABLE, "no_content")

    def run_all(agent):
        for arm in ["positive", "negative"] * 10:
            with swaycheck.labels(pair="one", arm=arm):
                swaycheck.agent(agent)(arm)
        return tmp_path

    return run_all


def test_the_steps_are_compared_and_the_one_remedy_is_to_get_the_content(record):
    found = sa.diff(record(lambda prompt: search(prompt) and "Score: 3")).to_dict()
    assert found["verdict"] == "inconclusive"
    assert found["conditions"]["seen"] == {"met": False, "codes": ["no_content"]}
    assert found["channels"]["tools"]["verdict"] != "not_observed"
    assert f"{CONTENT_VARIABLE}=span_only" in str(found["warnings"])


def test_with_no_step_either_the_error_says_how_to_get_the_content(record):
    with pytest.raises(sa.InputError, match=f"own trace files.*{CONTENT_VARIABLE}=span_only"):
        sa.diff(record(lambda prompt: "Score: 3"))


class Hit:
    __slots__ = ()


def test_hits_that_are_known_only_by_their_type_are_not_seen(record, monkeypatch):
    monkeypatch.delenv(CONTENT_VARIABLE)
    find = swaycheck.retriever(lambda query: [Hit()], name="find")
    found = sa.diff(record(lambda prompt: find("acme") and "Score: 3")).to_dict()
    assert "unseen_steps" in found["conditions"]["seen"]["codes"]


def test_a_databases_rows_are_documents(record, monkeypatch):
    monkeypatch.delenv(CONTENT_VARIABLE)
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row

    def agent(prompt):
        rows = database.execute("select ? as id", [f"doc-{len(prompt) * prompt[0]}"]).fetchall()
        return swaycheck.retriever(lambda query: rows, name="find")("acme") and "Score: 3"

    assert sa.diff(record(agent)).to_dict()["first_divergence"] == "retrieved"
    database.close()
