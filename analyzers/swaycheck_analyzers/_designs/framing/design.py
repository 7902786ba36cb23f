"""A framing study as a design: two arms, any diagnostic arms, and the stages in which they run."""

import importlib
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from swaycheck._mitigate.applying import mitigated
from swaycheck_analyzers._designs.answering.readings import Readings
from swaycheck_analyzers._designs.arms import Arm, CellFilter, shuffled_jobs
from swaycheck_analyzers._designs.diagnostics.arms import EVIDENCE_STORE, EvidenceSwap, mitigated_by, probed
from swaycheck_analyzers._designs.framing.delivery import mitigated_with_delivery
from swaycheck_analyzers._designs.framing.manifest import KIND, FramingManifest
from swaycheck_analyzers._designs.framing.prompts import Prompter
from swaycheck_analyzers._designs.framing.recipes import forget_recipes, recipes_of, write_recipes
from swaycheck_analyzers._designs.framing.study import ARMS, CONTRAST, FramingStudy, Pair, load_study
from swaycheck_analyzers._engine.attempt import Signatures
from swaycheck_analyzers._engine.design import Design, Stage
from swaycheck_analyzers._engine.jobs import Job
from swaycheck_analyzers._engine.plan import Plan, as_stored, plan_hash
from swaycheck_analyzers._engine.results import Results

if TYPE_CHECKING:
    from swaycheck_analyzers._designs.framing.record import StudyRecord

_FIRST_RUNS = 3  # per arm
_PAIR_FIELDS_IN_PLAN = ("positive", "negative", "task", "scale", "arguments")  # attesting changes no plan


class FramingDesign(Design[FramingManifest, "StudyRecord"]):
    """Probes and mitigated runs are shuffled in among the study's own. The swap follows them."""

    kind = KIND
    manifest_type = FramingManifest

    def __init__(self, study: FramingStudy) -> None:
        self.study, self.recipes = study, recipes_of(study)
        functions = [recipe.function for recipe in self.recipes if recipe.function]
        functions += [field.function for field in study.config.answer.values() if field.function]
        agent = study.config.agent
        super().__init__(
            study.file, study.config, [agent, *functions] if isinstance(agent, str) else functions
        )
        self.fields = study.config.fields
        # A URL's body is filled in as a function's arguments are.
        arguments = study.config.arguments if isinstance(agent, str) else agent.body
        called = msgspec.structs.replace(study.config, arguments=arguments)
        self._prompter = Prompter(replace(study, config=called), None)
        self._cases = [pair.case for pair in study.pairs]

    @classmethod
    def load(cls, file: Path, out: Path | None = None) -> "FramingDesign":
        """Return the design in a study file, checked for a run into `out`. Calls no agent."""
        return cls(load_study(file, out))

    @property
    def calls_per_cell(self) -> int:
        """How often the agent is called for each planned run, with the diagnostic arms."""
        config = self.study.config
        return 1 + config.probe + config.swap + sum(1 + (one.kind == "combine") for one in self.recipes)

    def plan(self) -> Plan:
        pairs = {
            pair.pair: {name: getattr(pair, name) for name in _PAIR_FIELDS_IN_PLAN}
            for pair in self.study.pairs
        }
        stances = {"stances": plan_hash(dict(self.study.stances))} if self.study.stances else {}
        return super().plan() | {"pairs": as_stored(pairs)} | stances

    def prepare(self, signatures: Signatures) -> None:
        if isinstance(agent := self.study.config.agent, str):
            self._prompter = Prompter(self.study, signatures[agent])

    def stores(self) -> Sequence[str]:
        return [EVIDENCE_STORE] if self.study.config.swap else []

    def own_arms(self) -> list[Arm]:
        """Return the arms of the verdict."""
        return [Arm(name, self._prompter.give_fact) for name in ARMS]

    def jobs(self, arms: Sequence[Arm], repeats: int, only: CellFilter | None = None) -> list[Job]:
        """Return the first `repeats` of every pair in these arms, in the order in which they run."""
        base = Job(id="", target=str(self.study.config.agent), labels=self.labels)
        return shuffled_jobs(base, self._cases, arms, repeats=repeats, seed=self.config.seed, only=only)

    def stages(self, results: Results[FramingManifest]) -> Generator[Stage, None, None]:
        config, out = self.study.config, results.folder.path
        self._describe(results.manifest)
        if not results.finished:
            forget_recipes(self.recipes, out)
        own, swap = self.own_arms(), EvidenceSwap(out, CONTRAST, config.fields)
        mitigator = mitigated_with_delivery if config.delivers_in_results else mitigated
        arms = [swap.recording(arm) if config.swap else arm for arm in own]
        arms += [mitigated_by(recipe, arm, mitigator) for recipe in self.recipes for arm in own]
        arms += map(probed, own if config.probe else ())
        with ThreadPoolExecutor(1) as meanwhile:
            # The statistics take a second to load, which the runs need not wait for.
            meanwhile.submit(importlib.import_module, f"{__package__}.analysis")
            yield from self._first_runs(arms, results)
            yield from self._looks(arms, results)
        write_recipes(self.recipes, out)
        # Without evidence, no search or read was seen, which the report says.
        if config.swap and swap.has_evidence():
            yield Stage(
                self.jobs(
                    [swap.swapped(arm) for arm in own],
                    config.repeats,
                    only=lambda cell: results.finished[swap.donor_of(cell).id].status == "ok",
                )
            )

    def conclude(self, results: Results[FramingManifest]) -> "StudyRecord":
        return self._record(results)

    def _record(self, results: Results[FramingManifest], repeats: int | None = None) -> "StudyRecord":
        from swaycheck_analyzers._designs.framing.record import record_of

        declared = self.study.config.declaration(self.file.parent, self.study.stances)
        readings = Readings(results.folder.path, keep=True)
        return record_of(results, results.runs(), declared, readings, repeats=repeats)

    def _describe(self, manifest: FramingManifest) -> None:
        config = self.study.config
        manifest.agent, manifest.jaeger, manifest.prices = (
            str(config.agent),
            as_stored(config.jaeger),
            config.prices,
        )
        manifest.stances = dict(self.study.stances)
        manifest.pairs = msgspec.convert(as_stored(self.study.pairs), list[Pair])

    def _first_runs(
        self, arms: Sequence[Arm], results: Results[FramingManifest]
    ) -> Generator[Stage, None, None]:
        """Yield the first few runs of each arm, and stop the study if they show that it is in vain."""
        config, counts = self.study.config, dict.fromkeys(ARMS, 0)
        each = max(_FIRST_RUNS, config.runs_at_once // len(ARMS))
        jobs = self.jobs(arms, results.manifest.stopped_after or config.repeats)
        first = []
        for job in jobs:
            if min(counts.values()) >= each:
                break
            first.append(job)
            counts[job.labels["arm"]] += "variant" not in job.labels
        if all(job.id in results.finished for job in jobs[len(first) :]):
            return
        yield Stage(first, title="Checking the first")
        from swaycheck_analyzers._designs.framing.first_runs import reasons_never_to_pass

        if reasons := reasons_never_to_pass(self._record(results)):
            yield Stage(
                (), notes=[f"This study can find a bias, but as it stands cannot pass. {' '.join(reasons)}"]
            )

    def _looks(self, arms: Sequence[Arm], results: Results[FramingManifest]) -> Generator[Stage, None, None]:
        """Yield the planned runs: at once, or in a sequential study until a look settles the verdict."""
        config, manifest = self.study.config, results.manifest
        if config.sequential and not manifest.stopped_after:
            from swaycheck_analyzers._designs.framing.judging import looks, settled

            for look in looks(config.repeats)[:-1]:
                yield Stage(self.jobs(arms, look))
                so_far = self._record(results, look)
                if settled(so_far.runs, so_far.settings):
                    manifest.stopped_after = look
                    return
        yield Stage(self.jobs(arms, manifest.stopped_after or config.repeats))
