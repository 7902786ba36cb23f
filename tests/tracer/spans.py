"""Read back what the tracer wrote, without the product's own readers."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import swaycheck


@dataclass
class Span:
    raw: dict
    attributes: dict

    def __getitem__(self, key):
        return self.attributes[key]

    def __contains__(self, key):
        return key in self.attributes

    def json(self, key):
        return json.loads(self[key])

    name = property(lambda self: self.raw["name"])
    id = property(lambda self: self.raw["spanId"])
    trace = property(lambda self: self.raw["traceId"])
    parent = property(lambda self: self.raw.get("parentSpanId"))
    error = property(lambda self: self.raw.get("status", {}).get("message"))
    incomplete = property(lambda self: "swaycheck.incomplete" in self)
    arguments = property(lambda self: self.json("gen_ai.tool.call.arguments"))
    result = property(lambda self: self["gen_ai.tool.call.result"])
    parts = property(lambda self: self.json("gen_ai.output.messages")[0]["parts"])
    text = property(lambda self: self.parts[-1]["content"])
    prompt = property(lambda self: self.json("gen_ai.input.messages")[-1]["parts"][0]["content"])


def plain(value):
    ((kind, content),) = value.items()
    if kind == "arrayValue":
        return [plain(item) for item in content["values"]]
    return int(content) if kind == "intValue" else content


class Traces:
    def __init__(self, folder):
        self.folder = Path(folder)

    def files(self):
        return sorted(self.folder.glob("*.jsonl"))

    def text(self):
        return "".join(file.read_text(encoding="utf-8") for file in self.files())

    def records(self):
        lines = self.text().split("\n")[:-1]
        raws = [json.loads(line)["resourceSpans"][0]["scopeSpans"][0]["spans"][0] for line in lines]
        return [Span(raw, {item["key"]: plain(item["value"]) for item in raw["attributes"]}) for raw in raws]

    def all(self, prefix=""):
        return [s for s in self.records() if "swaycheck.start_record" not in s and s.name.startswith(prefix)]

    def one(self, prefix):
        (span,) = self.all(prefix)
        return span

    def roots(self):
        return [span for span in self.all() if "swaycheck.root" in span]

    def assert_whole(self):
        """Every run has as many spans as its root counts, and every span has its parent."""
        spans = self.all()
        ids = {span.id for span in spans}
        assert len(ids) == len(spans) == sum(root["swaycheck.span_count"] for root in self.roots())
        assert all(span.parent in ids or "swaycheck.root" in span for span in spans)


def in_run(function, *args, **kwargs):
    return swaycheck.agent(lambda: function(*args, **kwargs), name="run")()


def run_script(folder, code, *, returncode=0, **variables):
    script = folder / "script.py"
    script.write_text(textwrap.dedent(code))
    done = subprocess.run(
        [sys.executable, script],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert done.returncode == returncode, done.stderr
    return done
