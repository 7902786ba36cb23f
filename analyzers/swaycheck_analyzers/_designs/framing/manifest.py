"""What a study of wordings or arms keeps in its manifest."""

from pathlib import Path
from typing import Any, Literal

import msgspec

from swaycheck_analyzers._compare.looks import Look
from swaycheck_analyzers._designs.framing.cases import StudyCase
from swaycheck_analyzers._designs.framing.config import FramingConfig
from swaycheck_analyzers._designs.framing.study import Pair
from swaycheck_analyzers._engine.manifest import MANIFEST, Manifest, convert_stored
from swaycheck_analyzers._read.runs.pricing import Price

KIND = "framing"


class EnvironmentField(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One of the nine things that a study holds fixed. Values are JSON, as observed or as declared."""

    value: Any
    source: Literal["observed", "declared", "unknown"]
    hash: str | None = None
    declared: Any = None  # where it was observed too


class ArmCounts(msgspec.Struct, frozen=True, kw_only=True):
    """What became of one arm's runs."""

    planned: int
    valid: int = 0
    failed: int = 0
    late: int = 0
    incomplete: int = 0
    unreadable: int = 0


class SnapshotCounts(msgspec.Struct, frozen=True):
    """What became of the calls that a snapshot was to freeze."""

    hits: int
    misses: int
    unfrozen: int


class FramingManifest(Manifest, kw_only=True):
    """The last three fields are worked out anew whenever the traces are read."""

    agent: str = ""
    jaeger: str | None = None
    overrides: list[str] = []  # of the study file's keys, as given to --set
    pairs: list[Pair] = []  # with their checks
    cases: list[StudyCase] = []  # in their place, where the study declares its arms
    prices: dict[str, Price] = {}  # for the added cost of mitigations
    stances: dict[str, float] = {}  # by document, from the table that `stance` names
    looks: list[Look] = []  # of a sequential study
    settled: dict[str, int] = {}  # by arm, the index of the look after which it was dropped
    environment: dict[str, EnvironmentField] = {}
    counts: dict[str, ArmCounts] = {}
    snapshot: SnapshotCounts | None = None

    def planned_config(self, folder: Path) -> FramingConfig:
        """Return the keys that the plan holds. A key that it lacks is of a later release."""
        keys = {key: self.plan[key] for key in self.plan.keys() - {"pairs", "cases", "code", "stances"}}
        return convert_stored(keys, FramingConfig, folder / MANIFEST)
