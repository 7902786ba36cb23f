"""What a comparison is of, from its runs and from what was declared of them."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from swaycheck._contract.secrets import redact
from swaycheck_analyzers._base.identity import ArmWordings, Commit, Identity, identity_of
from swaycheck_analyzers._compare.result import Comparison
from swaycheck_analyzers._read.runs.record import Run

if TYPE_CHECKING:
    from swaycheck_analyzers._designs.framing.config import ArmConfig
    from swaycheck_analyzers._designs.framing.record import StudyRecord

_MOST_TEXTS = 8  # of each arm, so that a baseline stays small
_LONGEST_TEXT = 600


def identity_of_runs(
    runs: Sequence[Run], comparison: Comparison, pairs: Collection[Mapping[str, Sequence[str]]]
) -> Identity:
    """Return the identity of the compared arms' runs. `pairs` has each declared pair's wordings, by arm."""
    arms = _arms_of(comparison)
    runs = sorted((run for run in runs if run.arm in arms), key=lambda run: run.start_ns or 0)
    environments = {run.environment for run in runs if run.environment}
    found = identity_of(
        agents=(run.agent or (run.outline[0].detail if run.outline else None) for run in runs),
        models=(name for one in environments for name in one.model_versions or one.models),
        starts_ns=(run.start_ns for run in runs),
        commits=map(Commit, dict.fromkeys(run.revision for run in runs if run.start_ns or run.revision)),
    )
    wordings = (_wordings(arm, (text for one in pairs for text in one.get(arm, ()))) for arm in arms)
    return replace(found, wordings=tuple(wordings))


def identity_of_study(record: "StudyRecord", comparison: Comparison) -> Identity:
    """Return the identity of a study's runs, with what its manifest knows better than its traces."""
    config, manifest, arms = record.config, record.manifest, _arms_of(comparison)
    made = {run.pair for run in record.runs.runs}
    pairs = [pair.case.texts for pair in manifest.pairs if pair.pair in made]
    found = identity_of_runs(record.runs.runs, comparison, pairs)
    model = config.environment and config.environment.model
    changes = {arm.name: _wordings(arm.name, _changes(arm)) for arm in config.arm}
    return replace(
        found,
        agents=tuple(dict.fromkeys(str(config.agent_of(arm)) for arm in arms)),
        models=found.models or ((f"{model} (declared)",) if model else None),
        wordings=tuple(changes[arm] for arm in arms) if changes else found.wordings,
        commits=tuple(manifest.commits) if any(one.revision for one in manifest.commits) else found.commits,
    )


def _arms_of(comparison: Comparison) -> list[str]:
    others = (arm for one in comparison.contrasts for arm in one.contrast.arms)
    return list(dict.fromkeys((*comparison.arms, *others)))


def _changes(arm: "ArmConfig") -> Iterator[str]:
    """Yield what an arm declares. Its cases' texts are left out, as they may be real users' prompts."""
    own = {"sway": arm.sway, "agent": arm.agent and str(arm.agent)}
    for name, value in (*arm.fill.items(), *arm.arguments.items(), *own.items()):
        if value is not None:
            yield f"{name} = {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"


def _wordings(arm: str, texts: Iterable[str]) -> ArmWordings:
    distinct = list(dict.fromkeys(texts))
    kept = (redact(text) for text in distinct[:_MOST_TEXTS])
    cut = tuple(text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…" for text in kept)
    return ArmWordings(arm, cut, len(distinct) - len(cut))
