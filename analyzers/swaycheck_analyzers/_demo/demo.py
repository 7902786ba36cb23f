"""The demos' studies are ordinary files, which stay in the demo's folder to be edited and run again."""

import shutil
from collections.abc import Collection
from pathlib import Path

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.stored import write_whole
from swaycheck_analyzers._demo.bias import PLANTED, Bias
from swaycheck_analyzers._designs.framing.baseline.place import BASELINE
from swaycheck_analyzers._engine.folder import StudyFolder
from swaycheck_analyzers._engine.manifest import MANIFEST, Manifest, read_manifest
from swaycheck_analyzers._report.overwriting import refuse_taken_folder

_NAME = "swaycheck demo"
HEADING = f"""\
# The demo's study. Its model is SIMULATED: it needs no key, and says nothing about any real model.
# Edit this file, and run it into a new folder. For a real agent, delete the next two lines.
name = "{_NAME}"
simulated = true
"""
_FRAMING_STUDY = """
agent = "swaycheck_analyzers.agents:simulated_researcher"  # module:function, called with each prompt
suite = ["retention", "drawdown"]  # built-in facts, each worded as a gain and as a loss
levels = [70, 92]                  # "kept 70%" against "lost 30%", and "kept 92%" against "lost 8%"
repeats = 10                       # runs of each wording
seed = 1

# swap = true                      # find out whether the bias comes from the evidence or the judgment
# mitigations = ["both_sides"]     # test a fix: state each fact from both sides

[arguments]                        # passed to the agent by keyword
bias = "{}"  # where the simulated model is biased: "search", "judgment", "both" or "none"
"""


def leave_framing_study(out: Path, bias: Bias) -> Path:
    """Write the framing demo's study file, and return its path."""
    file, texts = out / "study.toml", {one: HEADING + _FRAMING_STUDY.format(one) for one in PLANTED}
    leave_study(out, {file: texts[bias]}, replaceable=texts.values())
    return file


def leave_study(out: Path, files: dict[Path, str], *, replaceable: Collection[str] = ()) -> None:
    """Write a demo's files in `out`, cleared of that demo's earlier runs. Nothing else is replaced."""
    refuse_taken_folder(out)
    try:
        for file, text in files.items():
            if file.exists() and file.read_text("utf-8", "replace") not in (text, *replaceable):
                raise InputError(
                    f"{file} is not as the demo writes it, so it was left alone. "
                    "Give the demo another folder with --out."
                )
        if manifest := read_manifest(out, Manifest):
            # An edited copy of the study keeps the demo's name, but leaves no study file among its runs.
            if manifest.name != _NAME or not manifest.simulated or not any(map(Path.exists, files)):
                raise InputError(f"{out} holds a study. Give the demo another folder with --out.")
            _clear_runs(out)
        for file, text in files.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            write_whole(file, text.encode(), mode=0o666)
    except OSError as error:
        raise InputError(f"{out}: cannot write there ({error.strerror}). Choose another --out.") from error


def _clear_runs(out: Path) -> None:
    with StudyFolder(out).locked():
        for name in ("traces", "attempts", "logs", "work", "journals"):
            shutil.rmtree(out / name, ignore_errors=True)
        for name in (BASELINE, "ledger.jsonl", MANIFEST):
            (out / name).unlink(missing_ok=True)
