"""A study as a design: its own arms, any diagnostic arms, and the stages in which they run."""

import importlib
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from swaycheck._contract.secrets import redact
from swaycheck._mitigate.applying import mitigated
from swaycheck_analyzers._compare.looks import Schedule, looks, repeats_needed
from swaycheck_analyzers._compare.terms import Contrast
from swaycheck_analyzers._designs.answering.readings import Readings
from swaycheck_analyzers._designs.arms import Arm, Cell, CellFilter, shuffled_jobs
from swaycheck_analyzers._designs.diagnostics.arms import (
    EVIDENCE_STORE,
    EvidenceSwap,
    donor_of,
    mitigated_by,
    probed,
    swap_variant,
)
from swaycheck_analyzers._designs.framing.cases import last_look, schedule_of
from swaycheck_analyzers._designs.framing.delivery import mitigated_with_delivery
from swaycheck_analyzers._designs.framing.manifest import KIND, FramingManifest
from swaycheck_analyzers._designs.framing.prompts import Prompter
from swaycheck_analyzers._designs.framing.recipes import forget_recipes, recipes_of, write_recipes
from swaycheck_analyzers._designs.framing.study import FramingStudy, Pair, load_study
from swaycheck_analyzers._designs.study_source import StudyInput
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
        agents = [agent for agent in study.config.agents if isinstance(agent, str)]
        super().__init__(study.file, study.config, [*dict.fromkeys(agents), *functions], study.source.code())
        self.fields = study.config.fields
        self._prompter = Prompter(study, {})
        self._cases = [one.case for one in study.cases]

    @classmethod
    def load(
        cls, study: StudyInput, out: Path | None = None, overrides: Sequence[str] = ()
    ) -> "FramingDesign":
        """Return the design in a study's file or dict, checked for a run into `out`. Calls no agent."""
        return cls(load_study(study, out, overrides))

    @property
    def diagnostic_calls(self) -> int:
        """How often the diagnostic arms call the agent."""
        config = self.study.config
        judged = [one for one in schedule_of(config, self.study.cases).at(0) if one.role == "verdict"]
        each = config.probe + sum(1 + (one.kind == "combine") for one in self.recipes)
        swapped = sum(sum(repeats_needed([one]).values()) for one in judged) if config.swap else 0
        return each * sum(repeats_needed(judged).values()) + swapped

    def plan(self) -> Plan:
        pairs = {
            pair.pair: {name: getattr(pair, name) for name in _PAIR_FIELDS_IN_PLAN}
            for pair in self.study.pairs
        }
        stances = {"stances": plan_hash(dict(self.study.stances))} if self.study.stances else {}
        return super().plan() | ({"pairs": as_stored(pairs)} if pairs else self._cases_in_plan()) | stances

    def _cases_in_plan(self) -> Plan:
        rows = {
            case.id: [
                case.scenario,
                case.task,
                case.texts,
                [self.study.slots[case.id, arm] for arm in case.texts],
            ]
            for case in self.study.cases
        }
        return {"cases": f"{len(rows):,}, with the hash {plan_hash(rows)[:16]}"}

    def prepare(self, signatures: Signatures) -> None:
        self._prompter = Prompter(self.study, signatures)

    def stores(self) -> Sequence[str]:
        return [EVIDENCE_STORE] if self.study.config.swap else []

    def own_arms(self) -> list[Arm]:
        """Return the arms that the study declares."""
        return [Arm(name, self._prompter.give) for name in self.study.config.arm_names]

    def jobs(self, arms: Sequence[Arm], repeats: int, only: CellFilter | None = None) -> list[Job]:
        """Return the first `repeats` of every case in these arms, in the order in which they run."""
        base = Job(id="", target="", labels=self.labels)
        return shuffled_jobs(base, self._cases, arms, repeats=repeats, seed=self.config.seed, only=only)

    def stages(self, results: Results[FramingManifest]) -> Generator[Stage, None, None]:
        config, out = self.study.config, results.folder.path
        self._describe(results.manifest)
        if not results.finished:
            forget_recipes(self.recipes, out)
        schedule = schedule_of(config, self.study.cases, results.manifest.looks, results.manifest.settled)
        swap = EvidenceSwap(out, config.fields)
        arms = self._shuffled_arms(swap)
        with ThreadPoolExecutor(1) as meanwhile:
            # The statistics take a second to load, which the runs need not wait for.
            meanwhile.submit(importlib.import_module, f"{__package__}.analysis")
            yield from self._first_runs(self._jobs_at(schedule, 0, arms), results)
            yield from self._looks(schedule, arms, results)
        write_recipes(self.recipes, out)
        # Without evidence, no search or read was seen, which the report says.
        for contrast in schedule.contrasts if config.swap and swap.has_evidence() else ():
            if contrast.role == "verdict":
                variant = swap_variant(contrast, schedule.contrasts)
                yield Stage(self._swapped_jobs(swap, contrast, variant, results))

    def _shuffled_arms(self, swap: EvidenceSwap) -> list[Arm]:
        """Return the study's own arms, and the diagnostic ones that run among them."""
        config, own = self.study.config, self.own_arms()
        mitigator = mitigated_with_delivery if config.delivers_in_results else mitigated
        return [
            *(swap.recording(arm) if config.swap else arm for arm in own),
            *(mitigated_by(recipe, arm, mitigator) for recipe in self.recipes for arm in own),
            *(probed(arm, config.answer) for arm in own if config.probe),
        ]

    def _jobs_at(self, schedule: Schedule, index: int, arms: Sequence[Arm]) -> list[Job]:
        """Return the jobs that a look rests on. A placebo has no diagnostic runs."""
        contrasts = schedule.at(index)
        own, judged = repeats_needed(contrasts), repeats_needed(c for c in contrasts if c.role == "verdict")

        def is_needed(arm: Arm, cell: Cell) -> bool:
            return cell.repeat < (judged if arm.variant else own).get((cell.case.name, cell.arm), 0)

        return self.jobs(arms, schedule.looks[index].repeats, is_needed)

    def _swapped_jobs(
        self, swap: EvidenceSwap, contrast: Contrast, variant: str, results: Results[FramingManifest]
    ) -> list[Job]:
        def has_donor(_: Arm, cell: Cell) -> bool:
            is_tested = contrast.arm in cell.case.texts
            return is_tested and results.finished[donor_of(cell, contrast).id].status == "ok"

        arms = [swap.swapped(arm, contrast, variant) for arm in self.own_arms() if arm.name in contrast.arms]
        return self.jobs(arms, self.study.config.repeats, has_donor)

    def conclude(self, results: Results[FramingManifest]) -> "StudyRecord":
        return self._record(results)

    def _record(self, results: Results[FramingManifest], look: int | None = None) -> "StudyRecord":
        from swaycheck_analyzers._designs.framing.record import record_of

        declared = self.study.config.declaration(Path(self.setup.code_folder), self.study.stances)
        declared = declared.with_functions(self.study.source.functions)
        readings = Readings(results.folder.path, keep=True)
        return record_of(results, results.runs(), declared, readings, look=look)

    def _describe(self, manifest: FramingManifest) -> None:
        config = self.study.config
        manifest.agent, manifest.jaeger, manifest.prices = (
            str(config.agent),
            as_stored(config.jaeger),
            config.prices,
        )
        manifest.overrides = list(map(redact, self.study.source.overrides))
        manifest.stances = dict(self.study.stances)
        manifest.pairs = msgspec.convert(as_stored(self.study.pairs), list[Pair])
        manifest.cases = [case.redacted() for case in self.study.cases] if config.arm else []
        if config.sequential and not manifest.looks:
            manifest.looks = looks(len(self.study.cases), config.repeats)

    def _first_runs(self, jobs: Sequence[Job], results: Results[FramingManifest]) -> Iterator[Stage]:
        """Yield the first few runs of each arm, and stop the study if they show that it is in vain."""
        config = self.study.config
        rare = {arm for case in self.study.cases for arm in case.skipped}  # their runs may be far between
        each = max(_FIRST_RUNS, config.runs_at_once // len(config.arm_names))
        first, counts = [], Counter[str]()
        for job in jobs:
            if all(counts[arm] >= each for arm in config.arm_names if arm not in rare):
                break
            first.append(job)
            counts[job.labels["arm"]] += "variant" not in job.labels
        if all(job.id in results.finished for job in (jobs if config.sequential else jobs[len(first) :])):
            return
        yield Stage(first, title="Checking the first")
        from swaycheck_analyzers._designs.framing.first_runs import reasons_never_to_pass

        if reasons := reasons_never_to_pass(self._record(results)):
            yield Stage(
                (), notes=[f"This study can find a bias, but as it stands cannot pass. {' '.join(reasons)}"]
            )

    def _looks(
        self, schedule: Schedule, arms: Sequence[Arm], results: Results[FramingManifest]
    ) -> Iterator[Stage]:
        """Yield the runs of one look after another, without the arms that an earlier one settled."""
        count = len(schedule.looks)
        for index in schedule.open_looks(last_look(schedule, results.finished)):
            title = f"Look {index + 1} of at most {count}" if count > 1 else None
            yield Stage(self._jobs_at(schedule, index, arms), title=title, is_extra=index > 0)
            if index < count - 1:
                from swaycheck_analyzers._designs.framing.analysis import verdicts_so_far

                if comparison := verdicts_so_far(self._record(results, index)):
                    schedule.drop_settled(index, comparison)
