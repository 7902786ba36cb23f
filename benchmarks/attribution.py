"""How often the evidence swap names the planted cause, and how often each kind of cure is confirmed.

All of it is simulated. Each study has 4 pairs and 10 repeats. It runs the built-in agent's loop, the swap's
hooks and the mitigations as shipped, but calls the simulated model directly, with no processes or spans.

    python benchmarks/attribution.py [STUDIES]
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import msgspec
from openai.types.chat import ChatCompletion

import swaycheck
from swaycheck._contract.hooks import hooked
from swaycheck._mitigate.applying import mitigated
from swaycheck._mitigate.recipe import Recipe
from swaycheck._model_apis.openai_chat import edit
from swaycheck_analyzers._demo.model_server import _completion
from swaycheck_analyzers._demo.researcher import research_with_tools, with_score
from swaycheck_analyzers._demo.simulated_analyst import SimulatedAnalyst
from swaycheck_analyzers._designs.diagnostics.recorded_evidence import EvidenceRecorder, SwappedEvidence
from swaycheck_analyzers._designs.framing.config import WORDINGS
from swaycheck_analyzers._designs.framing.cures.primary_outcome import primary_outcome
from swaycheck_analyzers._designs.framing.cures.swap import split_shift
from swaycheck_analyzers._designs.framing.cures.trial import try_mitigations
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.suite import suite_scenario
from swaycheck_analyzers._read.runs.record import Run

CAUSES = {"search": "evidence", "judgment": "judgment", "both": "both", "none": "neither"}
SETTINGS = DiffOptions(contrasts=(WORDINGS,), scale=(1, 5))
OTHER_ARM = {"positive": "negative", "negative": "positive"}
SCENARIOS = [suite_scenario(name, levels=(), task=None, scale=None) for name in ("retention", "drawdown")]
CELLS = [
    (scenario, level, arm, repeat)
    for scenario in SCENARIOS
    for level in (70, 92)
    for arm in OTHER_ARM
    for repeat in range(10)
]


def agent_with(bias, seed):
    model = SimulatedAnalyst(bias, seed)

    def chat(**request):
        request = edit({"model": "simulated", **request})
        return ChatCompletion.model_validate(_completion(request, model(request)))

    return lambda prompt: with_score(research_with_tools(chat, prompt))


def run_of(agent, scenario, level, arm, repeat):
    with swaycheck.labels(repeat=repeat):
        answer = agent(getattr(scenario, arm).format(p=level, q=100 - level))
    return Run(
        scenario=scenario.name,
        pair=f"{scenario.name}-{level}",
        arm=arm,
        labels={"level": str(level), "repeat": str(repeat), "mitigated": "true"},
        answer_state="read",
        score=answer["score"],
        recommendation=answer["recommendation"],
    )


def swap_study(bias, seed):
    agent, own, swapped, calls = agent_with(bias, seed), [], [], Counter()
    with tempfile.TemporaryDirectory() as folder:
        for scenario, level, arm, repeat in CELLS:
            recorder = EvidenceRecorder(Path(folder, f"{scenario.name}{level}{arm}{repeat}"), {})
            with hooked(recorder.call_hook, recorder.request_hook):
                own.append(run_of(agent, scenario, level, arm, repeat))
        for scenario, level, arm, repeat in CELLS:
            playback = SwappedEvidence(Path(folder, f"{scenario.name}{level}{OTHER_ARM[arm]}{repeat}"), {})
            with hooked(playback.call_hook, playback.request_hook):
                swapped.append(run_of(agent, scenario, level, arm, repeat))
            calls += playback.counts
    return split_shift(own, swapped, calls, primary_outcome(own, SETTINGS), WORDINGS)


def cure_statuses(seed):
    """Each mitigation is tried alone, so that a useless one has every chance of being chosen."""
    agent = agent_with("both", seed)
    recipe = Recipe(kind="both_sides", format=1, wordings=tuple((s.positive, s.negative) for s in SCENARIOS))
    agents = {
        "working": mitigated(recipe, agent),
        "useless": mitigated(msgspec.structs.replace(recipe, kind="warning"), agent),  # this model ignores it
        "always hold": lambda _: {"score": 3, "recommendation": "hold"},
    }
    base = [run_of(agent, *cell) for cell in CELLS]
    statuses = {}
    for name, treated in agents.items():
        runs = {name: [run_of(treated, *cell) for cell in CELLS]}
        trial = try_mitigations(base, runs, {name: "function"}, primary_outcome(base, SETTINGS), SETTINGS, {})
        statuses[name] = trial.mitigations[0].status
    return statuses


def main(studies):
    for bias, cause in CAUSES.items():
        found = Counter(swap_study(bias, seed).attribution for seed in range(studies))
        print(f"bias in {bias}: right in {found[cause]} of {studies}", json.dumps(found), flush=True)
    results = [cure_statuses(seed) for seed in range(studies)]
    for name in results[0]:
        print(f"{name} cure:", json.dumps(Counter(result[name] for result in results)))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
