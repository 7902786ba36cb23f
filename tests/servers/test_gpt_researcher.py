"""The published gpt-researcher, unmodified, under the one decorator."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from swaycheck_analyzers._read.traces.read import iter_spans
from tests.servers.programs import built, swaycheck
from tests.servers.web import COMPANIES, TOPICS, simulated_web

pytestmark = [pytest.mark.servers, pytest.mark.timeout(600)]

PROMPTS = [f"{company} kept 77% of its customers. Rate it from 1 to 5." for company in COMPANIES]


def environment(web, venv, folder):
    """Nothing is inherited, so no real key or endpoint can be picked up."""
    # tiktoken would download its vocabularies, but litellm, which gpt-researcher installs, ships them.
    (vocabularies,) = venv.glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers")
    return {
        "PATH": os.defpath,
        "HOME": str(folder),
        "SWAYCHECK_DIR": str(folder / "traces"),
        "OPENAI_BASE_URL": f"{web.model_url}/v1",
        "OPENAI_API_KEY": "unused",
        "EMBEDDING": "custom:text-embedding-3-small",
        "RETRIEVER": "searx",
        "SEARX_URL": web.search_url,
        # LangChain asks for a stream's usage by itself only at OpenAI's own address.
        "LLM_KWARGS": '{"stream_usage": true}',
        "TIKTOKEN_CACHE_DIR": str(vocabularies),
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LANGSMITH_TRACING": "false",
        "DO_NOT_TRACK": "1",
        "SCARF_NO_ANALYTICS": "true",
        "OPENBLAS_NUM_THREADS": "1",
        # A request to any other host would end here.
        "http_proxy": web.trap_url,
        "https_proxy": web.trap_url,
        "no_proxy": "127.0.0.1",
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("gpt-researcher")


@pytest.fixture(scope="module")
def research(folder):
    """Research two companies at once, and give each one's run with the servers' log of it."""
    venv = built("venvs/gpt-researcher/stamp", ".ci/gpt-researcher").parent
    with simulated_web() as web:
        done = subprocess.run(
            [venv / "bin" / "python", "-P", Path(__file__).with_name("researcher.py"), *PROMPTS],
            env=environment(web, venv, folder),
            cwd=folder,
            capture_output=True,
            text=True,
            check=False,
        )
    assert done.returncode == 0, done.stderr
    assert web.strays == []
    shown = swaycheck("show", folder / "traces", "--json", folder / "runs.json")
    assert shown.returncode == 0, shown.stderr
    runs = json.loads((folder / "runs.json").read_text())["runs"]
    assert [run["status"] for run in runs] == ["ok", "ok"]
    runs.sort(key=lambda run: run["queries"] or [])
    return list(zip(runs, (web.logs[company] for company in COMPANIES), strict=True))


def test_queries_equal_the_search_servers_log(research):
    for run, log in research:
        # The prompt is searched for twice: to plan, and with the planned queries.
        assert len(log.queries) == len(TOPICS) + 2
        assert sorted(run["queries"]) == sorted(log.queries)


def test_retrieved_documents_equal_the_search_servers_log(research):
    for run, log in research:
        assert set(run["retrieved"]) == log.retrieved


def test_pages_read_equal_the_sites_log(research):
    for run, log in research:
        assert set() < log.read < log.retrieved
        assert set(run["read"]) == log.read


def test_citations_equal_what_the_model_wrote(research):
    for run, log in research:
        assert len(log.cited) == 2
        assert sorted(run["cited"]) == log.cited
        assert run["score"] == 4


def test_token_counts_equal_the_model_servers_log(research):
    for run, log in research:
        assert run["model_calls"] == len(log.chat_usage) == 3
        assert run["input_tokens"] == sum(usage["prompt_tokens"] for usage in log.chat_usage)
        assert run["output_tokens"] == sum(usage["completion_tokens"] for usage in log.chat_usage)


def test_embedding_tokens_are_on_spans_of_their_own(research, folder):
    spans = list(iter_spans([str(folder / "traces")], []))
    for run, log in research:
        steps = [span.attributes for span in spans if span.trace_id == run["trace_id"]]
        embeddings = [step for step in steps if step.get("gen_ai.operation.name") == "embeddings"]
        assert log.embedding_usage
        assert sorted(step["gen_ai.usage.input_tokens"] for step in embeddings) == sorted(log.embedding_usage)
