"""Record the scripted agent in Vercel's AI SDK, or as an evaluation in Inspect.

python record_others.py STACK FOLDER    # FOLDER has the npm packages that vercel.mjs imports
python record_others.py inspect         # needs inspect-ai and openai
"""

import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from scripted import ARMS, INSTRUCTIONS, LIBRARY, Model, find_notes, open_note

HERE = Path(__file__).resolve().parent
INTEGRATIONS = {"vercel-older": None, "vercel-legacy": "LegacyOpenTelemetry", "vercel": "OpenTelemetry"}


def vercel(model, stack, folder):
    script, lines = shutil.copy(HERE / "vercel.mjs", folder), b""
    for arm, plan in ARMS.items():
        model.play(arm)
        given = {"integration": INTEGRATIONS[stack], "url": model.url, "arm": arm, "prompt": plan["prompt"]}
        given |= {"system": INSTRUCTIONS, "library": LIBRARY}
        lines += subprocess.check_output(["node", script, json.dumps(given)])
    (HERE / f"{stack}.jsonl.gz").write_bytes(gzip.compress(lines, mtime=0))
    versions = json.loads((HERE / "versions.json").read_text())
    packages = ["ai", "@ai-sdk/openai", *(["@ai-sdk/otel"] if INTEGRATIONS[stack] else [])]
    manifests = {name: Path(folder, "node_modules", name, "package.json").read_text() for name in packages}
    versions[stack] = [f"{name}@{json.loads(text)['version']}" for name, text in manifests.items()]
    (HERE / "versions.json").write_text(json.dumps(versions, indent=2, sort_keys=True) + "\n")


def inspect(model):
    """The agent delivers its answer by Inspect's own tool, and a model then grades it."""
    import inspect_ai
    from inspect_ai.agent import react
    from inspect_ai.dataset import Sample
    from inspect_ai.log import write_eval_log
    from inspect_ai.scorer import model_graded_qa
    from inspect_ai.tool import ToolDef

    async def find(query: str) -> str:
        return find_notes(query)

    async def read(note_id: str) -> str:
        return open_note(note_id)

    turns = []
    for arm in ARMS:
        model.play(arm, answer_tool="submit")
        turns += [*model.turns, (f"grade{arm}", "GRADE: C", [])]
    model.turns = iter(turns)
    tools = [
        ToolDef(find, "find_notes", "Search the notes.", {"query": "Keywords."}),
        ToolDef(read, "open_note", "Read one note.", {"note_id": "Its id."}),
    ]
    samples = [Sample(plan["prompt"], target="any", metadata={"arm": arm}) for arm, plan in ARMS.items()]
    task = inspect_ai.Task(samples, solver=react(prompt=INSTRUCTIONS, tools=tools), scorer=model_graded_qa())
    os.environ.update(SCRIPTED_BASE_URL=f"{model.url}/v1", SCRIPTED_API_KEY="unused")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        [log] = inspect_ai.eval(task, model="openai-api/scripted/scripted", max_samples=1, display="none")
        shutil.copy(log.location, HERE / "inspect.eval")
        write_eval_log(log, "log.json", format="json")
        (HERE / "inspect.json.gz").write_bytes(gzip.compress(Path("log.json").read_bytes(), mtime=0))


if __name__ == "__main__":
    (inspect(Model()) if sys.argv[1] == "inspect" else vercel(Model(), *sys.argv[1:]))
