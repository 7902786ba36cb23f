"""Two uvicorn workers, with 500 streams open at once."""

import asyncio
import subprocess
import sys
from pathlib import Path

import aiohttp
import pytest

from tests.servers.programs import clean_environment, eventually, free_ports
from tests.servers.test_real_servers import result, runs, span_ids, wait_for

pytestmark = pytest.mark.servers

REQUESTS = 500
QUESTIONS = ("Acme kept 77% of its customers.", "Acme lost 23% of its customers.")


async def ask_all(port, folder):
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

        async def ask(number):
            url = f"http://127.0.0.1:{port}/ask/{number}"
            reply = await session.get(url, params={"question": QUESTIONS[number % 2]})
            await reply.content.readline()
            return reply

        replies = await asyncio.gather(*map(ask, range(REQUESTS)))
        (folder / "go").touch()  # every run is now under way, and none can end before this
        await asyncio.gather(*(reply.read() for reply in replies))


def serve_all(folder, **variables):
    (port,), log = free_ports(1), folder / "uvicorn.log"
    options = ["--app-dir", Path(__file__).parent, "--port", port, "--workers", 2, "--no-access-log"]
    with log.open("w") as errors:
        server = subprocess.Popen(
            [sys.executable, "-m", "uvicorn", "service:app", *map(str, options)],
            cwd=folder,
            env=clean_environment(SWAYCHECK_DIR="traces", **variables),
            stderr=errors,
        )
    try:
        eventually(lambda: log.read_text().count("startup complete") == 2, "both workers")
        asyncio.run(ask_all(port, folder))
    finally:
        (folder / "go").touch()
        server.terminate()
        server.wait()
    return folder / "traces"


def assert_each_run_has_its_own_steps(found):
    assert sorted(int(run["labels"]["number"]) for run in found) == list(range(REQUESTS))
    assert len({run["labels"]["worker"] for run in found}) == 2
    for run in found:
        number = int(run["labels"]["number"])
        arm, score = (("positive", 4), ("negative", 2))[number % 2]
        assert (run["status"], run["arm"], run["model_calls"]) == ("ok", arm, 1)
        assert (run["prompt"], run["text"]) == (QUESTIONS[number % 2], f"Score: {score}/5 [doc-{number}]")
        assert run["queries"] == [f"churn {number}"]
        assert run["retrieved"] == run["read"] == run["cited"] == [f"doc-{number}"]


def test_no_step_is_lost_or_mixed(tmp_path):
    assert_each_run_has_its_own_steps(runs(serve_all(tmp_path)))


def test_its_files_the_collectors_and_jaeger_give_one_diff(servers, tmp_path):
    local = serve_all(
        tmp_path,
        OTEL_EXPORTER_OTLP_ENDPOINT=servers.http,
        OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT="span_only",
    )
    wait_for(servers, span_ids(local))
    eventually(lambda: span_ids(servers.files) == span_ids(local), "the Collector's files")
    found, report = runs(local), result("diff", local)
    assert_each_run_has_its_own_steps(found)
    assert report["verdict"] == "diverges"
    for source in (servers.files, servers.ui):
        assert runs(source) == found
        assert result("diff", source) == report
