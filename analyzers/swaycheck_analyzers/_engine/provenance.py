"""Where a study's runs come from: its file, its code's folder, and that code's git commit."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from swaycheck_analyzers._base.identity import Commit
from swaycheck_analyzers._engine.attempt import Inspection
from swaycheck_analyzers._engine.jobs import Job, Setup
from swaycheck_analyzers._engine.manifest import M
from swaycheck_analyzers._engine.results import Results

_GIT_SECONDS = 10
# A git hook that runs a study has these set, perhaps for another repository than the agent's.
_OTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_CONFIG")


def note_provenance(
    results: Results[M], jobs: Sequence[Job], file: Path, setup: Setup, inspection: Inspection
) -> None:
    """Enter it in the manifest before these jobs run. A command that makes no run adds no commit."""
    manifest, out = results.manifest, results.folder.path.resolve()
    manifest.study_file = os.path.relpath(file.resolve(), out) if file.is_file() else None
    manifest.code_folder = os.path.relpath(setup.code_folder, out)
    if results.made_runs or all(job.id in results.finished for job in jobs):
        return
    source = _source_of_agent(file, setup, inspection)
    earlier = (manifest.commits or [Commit()]) if results.finished else []
    manifest.commits = list(dict.fromkeys([*earlier, commit_of(source) if source else Commit()]))


def _source_of_agent(file: Path, setup: Setup, inspection: Inspection) -> Path | None:
    """Return the agent's module or script. The study file defines a built-in agent, but not a service."""
    if any(remote.url for remote in setup.remotes):
        return None
    folder = Path(setup.code_folder)
    scripts = [folder / name for remote in setup.remotes for name in remote.script_hashes(folder)]
    modules = (inspection.own_files.get(target.partition(":")[0]) for target in setup.targets)
    return next(iter([*scripts, *map(Path, filter(None, modules))]), file)


def commit_of(file: Path) -> Commit:
    """Return the commit of a file's repository, which is unknown if there is none or it ignores the file.

    The tree is modified if a tracked file has changed, or if this file is not tracked yet.
    """
    folder, name = (resolved := file.resolve()).parent, resolved.name
    listed = _git(folder, "ls-files", "-t", "--cached", "--others", "--exclude-standard", "--", name)
    revision = _git(folder, "rev-parse", "--verify", "HEAD") if listed else None
    if not (listed and revision):
        return Commit()
    # To compare a file, git would pipe it through any filter that the repository's config names.
    keys = _git(folder, "config", "--list", "--name-only", "-z")
    filters = [key for key in (keys or "").split("\0") if key.startswith("filter.")]
    if keys is None or any("=" in key for key in filters):  # `-c` cannot name such a key
        return Commit(revision)
    options = ("--porcelain", "--untracked-files=no", "--ignore-submodules=dirty", "--no-renames")
    changes = _git(folder, "status", *options, unset=filters)
    return Commit(revision, None if changes is None else bool(changes) or listed.startswith("?"))


def _git(folder: Path, *arguments: str, unset: Sequence[str] = ()) -> str | None:
    """Return what git prints, or None if it is absent or fails. It runs no hook, and fetches nothing."""
    settings = [f"core.hooksPath={os.devnull}", *(f"{key}=" for key in ("core.fsmonitor", *unset))]
    command = ["git", "--no-optional-locks", "--literal-pathspecs", "-C", str(folder)]
    command += [word for setting in settings for word in ("-c", setting)]
    environment = {name: value for name, value in os.environ.items() if name not in _OTHER_REPOSITORY}
    try:
        done = subprocess.run(
            [*command, *arguments],
            env=environment | {"GIT_ALLOW_PROTOCOL": ""},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return os.fsdecode(done.stdout).strip()
