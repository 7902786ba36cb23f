"""Running a framing study into its folder."""

import importlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from swaycheck_analyzers._runner.attempt import Inspection
from swaycheck_analyzers._runner.engine import Engine, open_engine
from swaycheck_analyzers._runner.jobs import Job
from swaycheck_analyzers._runner.keys import without_secrets
from swaycheck_analyzers._runner.progress import progress_bar
from swaycheck_analyzers._runner.world import World
from swaycheck_analyzers._study.plan import Planner, Variant, plan_of
from swaycheck_analyzers._study.spec import Study

Stage = Callable[[Engine, Planner, int], None]
"""Runs further jobs that need the study's own to have finished. It is given the repeats that were run."""


def run_study(
    study: Study,
    out: Path,
    *,
    cluster: str | None = None,
    progress: bool = False,
    variants: Sequence[Variant] = (),
    later_stages: Sequence[Stage] = (),
    adjust: Callable[[Job], Job] | None = None,
    also_imports: Sequence[str] = (),
) -> None:
    """Run whatever `out` lacks of the study, and complete its manifest. Raises StoppedError if cut short.

    `adjust` is applied to each of the study's own jobs. `also_imports` are the user's other functions.
    """
    keys = study.keys
    world = World(keys, study.file, out)
    planners: list[Planner] = []

    def check(inspection: Inspection) -> None:
        planners.append(Planner(study, inspection.signatures[keys.agent], world, adjust))

    with open_engine(
        out,
        keys.setup(study.file, keys.agent, *also_imports),
        keys.limits(),
        plan=plan_of(study),
        manifest={
            "kind": "framing",
            "name": study.name,
            "agent": keys.agent,
            "simulated": keys.simulated,
            "jaeger": without_secrets(keys.jaeger),
            "pairs": without_secrets(msgspec.json.decode(msgspec.json.encode(study.pairs))),
        },
        cluster=cluster,
        check=check,
    ) as engine:
        with world.watched(engine), ThreadPoolExecutor(1) as meanwhile:
            # The statistics take a second to load, which the runs need not wait for.
            meanwhile.submit(importlib.import_module, f"{__package__}.analysis")
            repeats = _run_blocks(engine, planners[0], variants, progress=progress)
            for stage in later_stages:
                stage(engine, planners[0], repeats)

        from swaycheck_analyzers._study.analysis import gather

        engine.note(**gather(out).manifest)


def _run_blocks(engine: Engine, planner: Planner, variants: Sequence[Variant], *, progress: bool) -> int:
    """Run the plan, looking at the verdict where sequential mode allows, and return the repeats run."""
    keys = planner.study.keys
    repeats = (engine.folder.manifest() or {}).get("stopped_after") or keys.repeats
    jobs = planner.blocks(range(repeats), variants)
    done = [engine.finished[job.id] for job in jobs if job.id in engine.finished]
    with progress_bar(len(jobs), done, shown=progress) as advance:
        if keys.sequential and repeats == keys.repeats:
            from swaycheck_analyzers._framing.sequential import looks

            for look in looks(repeats)[:-1]:
                engine.run(planner.blocks(range(look), variants), advance)
                if _is_settled(engine, look):
                    engine.note(stopped_after=look)
                    return look
        engine.run(jobs, advance)
    return int(repeats)


def _is_settled(engine: Engine, repeats: int) -> bool:
    from swaycheck_analyzers._framing.sequential import settled
    from swaycheck_analyzers._study.analysis import gather

    evidence = gather(engine.folder.path, repeats=repeats)
    return settled(evidence.runs, evidence.settings)
