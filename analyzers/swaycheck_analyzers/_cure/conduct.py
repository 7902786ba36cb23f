"""Runs a framing study with its probe, mitigations and evidence swap."""

import dataclasses
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import msgspec

from swaycheck._mitigate.applying import mitigated
from swaycheck._mitigate.recipe import Recipe
from swaycheck_analyzers._cure.keys import PROBE, SWAP, FramingPlan
from swaycheck_analyzers._cure.mitigating import mitigated_with_delivery
from swaycheck_analyzers._cure.probe import Probe
from swaycheck_analyzers._cure.tape import Playback, Tape
from swaycheck_analyzers._runner.engine import Engine
from swaycheck_analyzers._runner.jobs import Job, file_stem
from swaycheck_analyzers._runner.keys import without_secrets
from swaycheck_analyzers._runner.progress import progress_bar
from swaycheck_analyzers._study.conduct import Stage, run_study
from swaycheck_analyzers._study.plan import Cell, Planner, Variant
from swaycheck_analyzers._study.preview import preview
from swaycheck_analyzers._study.spec import ARMS

RECIPES = "mitigations"
_TAPES = "evidence"


def preview_lines(plan: FramingPlan, out: Path | None) -> Iterator[str]:
    """The lines of `--dry-run`, counting every call of the agent."""
    calls = 1 + plan.keys.probe + plan.keys.swap + sum(1 + (one.kind == "combine") for one in plan.recipes)
    return preview(plan.study, out, runs_per_cell=calls, also_imports=plan.functions)


def conduct(plan: FramingPlan, out: Path, cluster: str | None) -> None:
    """Probes and mitigated runs are shuffled in among the study's own; the swap follows them."""
    keys, recipes = plan.keys, plan.recipes
    tapes = out.resolve() / _TAPES
    variants: list[Variant] = [partial(_mitigated_jobs, recipes)]
    stages: list[Stage] = [partial(_keep_recipes, recipes)] if recipes else []
    if keys.probe:
        variants.append(_probe_jobs)
    if keys.swap:
        stages.append(partial(_run_swap, tapes))

    def taped(job: Job) -> Job:
        tapes.mkdir(mode=0o700, exist_ok=True)
        return _with_tape(job, Tape(tapes / file_stem(job.id), keys.fields))

    run_study(
        plan.study,
        out,
        cluster=cluster,
        progress=True,
        variants=variants,
        later_stages=stages,
        adjust=taped if keys.swap else None,
        also_imports=plan.functions,
    )


def _mitigated_jobs(recipes: Sequence[Recipe], planner: Planner, cell: Cell) -> Iterator[Job]:
    wrap = mitigated_with_delivery if planner.study.keys.deliver in {"tool", "document"} else mitigated
    for recipe in recipes:
        yield dataclasses.replace(planner.job(cell, variant=recipe.name), wrapper=partial(wrap, recipe))


def _probe_jobs(planner: Planner, cell: Cell) -> Iterator[Job]:
    job, probe = planner.job(cell, variant=PROBE), Probe(cell.fact, cell.pair.scale)
    yield dataclasses.replace(job, hooks=(*job.hooks, probe), wrapper=probe.wrap)


def _with_tape(job: Job, tape: Tape) -> Job:
    nearest, last = tape.hooks()
    return dataclasses.replace(job, hooks=(nearest, *job.hooks, last))


def _run_swap(tapes: Path, engine: Engine, planner: Planner, repeats: int) -> None:
    """Each run is repeated with the evidence of the other arm's run of the same pair and repeat."""

    def swapped(_: Planner, cell: Cell) -> Iterator[Job]:
        donor = dataclasses.replace(cell, arm=ARMS[cell.arm == ARMS[0]])
        if engine.finished[donor.id].status == "ok":
            playback = Playback(tapes / file_stem(donor.id), planner.study.keys.fields)
            yield _with_tape(planner.job(cell, variant=SWAP), playback)

    if not any(tapes.iterdir()):  # no search or read was seen, which the report says
        return
    jobs = [job for job in planner.blocks(range(repeats), [swapped]) if "variant" in job.labels]
    done = [engine.finished[job.id] for job in jobs if job.id in engine.finished]
    with progress_bar(len(jobs), done, shown=True) as advance:
        engine.run(jobs, advance)


def _keep_recipes(recipes: Sequence[Recipe], engine: Engine, planner: Planner, _: int) -> None:
    folder = engine.folder.path / RECIPES
    folder.mkdir(exist_ok=True)
    for recipe in recipes:
        content = without_secrets(msgspec.json.decode(msgspec.json.encode(recipe)))
        (folder / f"{recipe.name}.json").write_bytes(
            msgspec.json.format(msgspec.json.encode(content)) + b"\n"
        )
    engine.note(prices=msgspec.to_builtins(planner.study.keys.prices))
