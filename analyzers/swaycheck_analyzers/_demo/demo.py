"""The framing demo: the built-in agent, a simulated model, and an ordinary study."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._demo.model_server import Model, serving
from swaycheck_analyzers._designs.framing.baseline.place import BASELINE
from swaycheck_analyzers._engine.folder import StudyFolder
from swaycheck_analyzers._engine.manifest import MANIFEST, Manifest, read_manifest
from swaycheck_analyzers._report.overwriting import refuse_taken_folder

_NAME = "swaycheck demo"
FRAMING_STUDY = """
agent = "swaycheck_analyzers.agents:researcher"
suite = ["retention", "drawdown"]
levels = [70, 92]
repeats = 10
seed = 1

[arguments]
model = "simulated-analyst"
"""


@contextmanager
def demo_study(text: str, model: Model, out: Path) -> Iterator[Path]:
    """Yield a study file whose agents talk to `model`, with `out` cleared of any earlier demo."""
    refuse_taken_folder(out)
    _clear_earlier_demo(out)
    with serving(model) as base_url, TemporaryDirectory() as scratch:
        file = Path(scratch, "study.toml")
        file.write_text(f'name = "{_NAME}"\nsimulated = true\n{text}', encoding="utf-8")
        # Neither the user's key nor their proxy has any business with a loopback simulation.
        with _environment(OPENAI_BASE_URL=base_url, OPENAI_API_KEY="unused", no_proxy="127.0.0.1"):
            yield file


def _clear_earlier_demo(out: Path) -> None:
    folder = StudyFolder(out)
    manifest = read_manifest(out, Manifest)
    if manifest is None:
        return
    if manifest.name != _NAME or not manifest.simulated:
        raise InputError(f"{out} holds a study. Give the demo another folder with --out.")
    with folder.locked():
        for name in ("traces", "attempts", "logs", "work"):
            shutil.rmtree(out / name, ignore_errors=True)
        for name in (BASELINE, "ledger.jsonl", MANIFEST):
            (out / name).unlink(missing_ok=True)


@contextmanager
def _environment(**variables: str) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
