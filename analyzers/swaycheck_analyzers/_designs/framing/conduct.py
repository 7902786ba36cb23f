"""Running a framing study into its folder."""

import dataclasses
import importlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from swaycheck_analyzers._designs.framing.plan import Extension, Planner, plan_of
from swaycheck_analyzers._designs.framing.study import KIND, FramingStudy
from swaycheck_analyzers._engine.config import for_manifest
from swaycheck_analyzers._engine.engine import Engine, open_engine
from swaycheck_analyzers._engine.world import World

if TYPE_CHECKING:
    from swaycheck_analyzers._designs.framing.record import StudyRecord


def run_study(
    study: FramingStudy,
    out: Path,
    extension: Extension | None = None,
    *,
    cluster: str | None = None,
    progress: bool = False,
) -> "StudyRecord":
    """Run whatever `out` lacks of the study, and complete its manifest. Raises StoppedError if cut short."""
    keys, extension = study.keys, extension or Extension()
    world = World(keys, study.file, out)
    with open_engine(
        out,
        keys.setup(study.file, keys.agent, *extension.functions),
        keys.limits(),
        plan=plan_of(study),
        manifest={
            "kind": KIND,
            "name": study.name,
            "agent": keys.agent,
            "simulated": keys.simulated,
            "jaeger": for_manifest(keys.jaeger),
            "pairs": for_manifest(study.pairs),
        },
        cluster=cluster,
        check=lambda inspection: Planner(study, inspection.signatures[keys.agent]),
    ) as engine:
        planner = Planner(study, engine.inspection.signatures[keys.agent], world)
        with world.watched(engine), ThreadPoolExecutor(1) as meanwhile:
            # The statistics take a second to load, which the runs need not wait for.
            meanwhile.submit(importlib.import_module, f"{__package__}.analysis")
            extension.before(engine)
            _run_blocks(engine, planner, extension, progress=progress)
            extension.after(engine, planner, progress=progress)

        from swaycheck_analyzers._designs.framing.record import read_study

        record = read_study(out)
        engine.note(**record.manifest)
    return dataclasses.replace(record, manifest=engine.manifest)  # which now has the bill too


def _run_blocks(engine: Engine, planner: Planner, extension: Extension, *, progress: bool) -> None:
    """Run the plan, looking at the verdict where sequential mode allows."""
    keys = planner.study.keys
    repeats = engine.manifest.get("stopped_after") or keys.repeats
    if keys.sequential and repeats == keys.repeats:
        from swaycheck_analyzers._designs.framing.judging import looks, settled
        from swaycheck_analyzers._designs.framing.record import read_study

        for look in looks(repeats)[:-1]:
            engine.run(planner.blocks(look, extension.jobs), progress=progress)
            so_far = read_study(engine.folder.path, repeats=look)
            if settled(so_far.runs, so_far.settings):
                engine.note(stopped_after=look)
                return
    engine.run(planner.blocks(repeats, extension.jobs), progress=progress)
