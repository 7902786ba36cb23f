"""When a folder may be resumed: only under the plan of the runs that it holds."""

from pathlib import Path

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._engine.code_files import edited_since
from swaycheck_analyzers._engine.config import EngineConfig
from swaycheck_analyzers._engine.folder import StudyFolder
from swaycheck_analyzers._engine.manifest import M, Manifest, read_manifest
from swaycheck_analyzers._engine.plan import Plan, changes_between, without_defaults

_MAX_SHOWN_CHANGES = 6


def defaults_in_force(schema: type[EngineConfig], out: Path | None) -> Plan:
    """Return the defaults for a study in `out`: those that it began with, or else this release's."""
    defaults = schema.defaults()
    manifest = read_manifest(out, Manifest) if out else None
    if out is None or manifest is None or not StudyFolder(out).has_results():
        return defaults
    return {name: manifest.defaults.get(name, value) for name, value in defaults.items()}


def resumable_manifest(
    folder: StudyFolder, schema: type[M], plan: Plan, config: EngineConfig, code_folder: Path
) -> M:
    """Return the manifest to carry on with, which is blank for a new study. Refuses to mix two plans."""
    manifest = read_manifest(folder.path, schema)
    if manifest is None:
        return schema()
    # A key that the folder's release did not have is no change while it is at its default.
    new_keys = {name: value for name, value in config.defaults().items() if name not in manifest.defaults}
    changes = changes_between(manifest.plan, without_defaults(plan, new_keys))
    edited = edited_since(folder.finished().values(), code_folder)
    changes |= dict.fromkeys(edited, "edited since the runs read it")
    if not changes:
        return manifest
    if not folder.has_results():
        return schema(started=manifest.started)
    fix = "Undo the change to resume, or give a new --out folder."
    if not edited and all(name.partition(".")[0] in config.DIFF_OPTIONS for name in changes):
        fix = (
            f"No new run is needed for that. Undo the change, and give it to `swaycheck diff {folder.path}` "
            "as a flag, such as --field, --answer or --tolerance. Or give a new --out folder."
        )
    lines = [f"{name}: {change}" for name, change in changes.items()]
    if len(lines) > _MAX_SHOWN_CHANGES:
        lines[_MAX_SHOWN_CHANGES:] = [f"and {len(lines) - _MAX_SHOWN_CHANGES} more"]
    raise InputError(
        f"{folder.path} holds runs of a different plan, and they cannot be mixed with new ones. Changed:\n"
        + "".join(f"  {line}\n" for line in lines)
        + fix
    )
