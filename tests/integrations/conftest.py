import json
import threading
from dataclasses import dataclass

import pytest

from swaycheck._record import guard as _guard
from tests.integrations.servers import World


@dataclass
class Span:
    name: str
    id: str
    parent: str | None
    failed: bool
    attributes: dict

    def __getitem__(self, key):
        return self.attributes[key]

    def json(self, key):
        return json.loads(self[key])


class Traces:
    def __init__(self, folder):
        self.folder = folder

    def text(self):
        return "".join(path.read_text() for path in sorted(self.folder.glob("*.jsonl")))

    def spans(self, operation=None):
        found = [
            Span(
                span["name"],
                span["spanId"],
                span.get("parentSpanId"),
                span.get("status", {}).get("code") == 2,
                {item["key"]: plain(item["value"]) for item in span["attributes"]},
            )
            for line in self.text().splitlines()
            for span in json.loads(line)["resourceSpans"][0]["scopeSpans"][0]["spans"]
        ]
        ended = [span for span in found if "swaycheck.start_record" not in span.attributes]
        return [span for span in ended if operation is None or span.name.split()[0] == operation]

    def names(self):
        """Of every span but the agent's, in the order in which they ended."""
        return [span.name for span in self.spans() if "swaycheck.root" not in span.attributes]

    def only(self, operation):
        (span,) = self.spans(operation)
        return span

    def usage(self):
        keys = ("gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens")
        return [tuple(span.attributes.get(key) for key in keys) for span in self.spans("chat")]

    def answer(self):
        parts = self.spans("chat")[-1].json("gen_ai.output.messages")[0]["parts"]
        return "".join(part["content"] for part in parts if part["type"] == "text")

    def run(self):
        from swaycheck_analyzers._read.runs.load import load_runs

        (run,) = load_runs(str(self.folder)).runs
        return run


def plain(value):
    ((kind, inner),) = value.items()
    if kind == "arrayValue":
        return [plain(item) for item in inner.get("values", [])]
    return int(inner) if kind == "intValue" else inner


@pytest.fixture(autouse=True)
def traces(tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYCHECK_DIR", str(tmp_path / "traces"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(_guard, "strict", True)
    return Traces(tmp_path / "traces")


@pytest.fixture
def world():
    with World() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.resume.set()
        server.shutdown()
