"""The keys that every kind of study file has."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import msgspec
from msgspec import Meta

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._engine.jobs import Isolation, Setup
from swaycheck_analyzers._engine.plan import Plan, as_stored, defaults_of
from swaycheck_analyzers._read.runs.pricing import Price

STUDY_FORMAT = 1
Reference = Annotated[str, Meta(pattern=r"^\w+(\.\w+)*(?<!\.py):\w+(\.\w+)*$")]
Count = Annotated[int, Meta(ge=0)]
_DEFAULT_CONCURRENCY = 4


class ConfigTable(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of a study file."""


class SnapshotConfig(ConfigTable, frozen=True, kw_only=True):
    """How tools' results are frozen."""

    folder: str | None = None  # default: `snapshot` in the study's folder
    on_miss: Literal["record", "fail"] = "record"
    live: tuple[str, ...] = ()  # tools and hosts that are never frozen


class EnvironmentConfig(ConfigTable, frozen=True, kw_only=True):
    """What the user declares of the nine things that a study holds fixed."""

    model: str | None = None
    model_version: str | None = None
    system_prompt: str | None = None
    temperature: float | None = None
    tools: str | tuple[str, ...] | None = None
    retrieval_database: str | None = None
    data_snapshot: Any = None  # a name, a path or a date
    memory_setting: str | None = None
    run_time: Any = None


class EstimateConfig(ConfigTable, frozen=True, kw_only=True):
    """One run's tokens, for `--dry-run`."""

    input_tokens: Count
    output_tokens: Count


class EngineConfig(ConfigTable, frozen=True, kw_only=True):
    """The top of a study file. Each design adds its own keys in a subclass."""

    # These change no answer, so they may change when a study is resumed.
    NOT_IN_PLAN: ClassVar[frozenset[str]] = frozenset(
        {"format", "name", "jaeger", "concurrency", "retries", "max_cost", "max_tokens", "prices", "estimate"}
    )
    # These are in the plan so that a verdict cannot be fitted to the runs, but `diff` can vary them.
    DIFF_OPTIONS: ClassVar[frozenset[str]] = frozenset()

    format: Annotated[int, Meta(ge=1)] = STUDY_FORMAT
    name: str | None = None
    seed: Annotated[int, Meta(ge=0, lt=2**62)] = 0
    simulated: bool = False
    jaeger: Annotated[str, Meta(min_length=1)] | None = None
    isolation: Isolation = "fork"
    reset: Reference | None = None
    block: tuple[str, ...] = ()
    snapshot: bool | SnapshotConfig = False
    environment: EnvironmentConfig | None = None
    timeout: Annotated[float, Meta(gt=0, le=1_000_000)] = 600
    concurrency: Annotated[int, Meta(ge=1, le=256)] | None = None
    retries: Count = 4
    max_cost: Annotated[float, Meta(gt=0, le=1e12)] | None = None
    max_tokens: Annotated[int, Meta(gt=0)] | None = None
    prices: dict[str, Price] = {}
    estimate: EstimateConfig | None = None

    @property
    def runs_at_once(self) -> int:
        """Runs share what a reset hook clears, so with one they go singly by default."""
        return self.concurrency or (1 if self.reset else _DEFAULT_CONCURRENCY)

    @classmethod
    def defaults(cls) -> Plan:
        """Return this release's default for each key that can affect a result, by dotted name."""
        return {
            name: value
            for name, value in defaults_of(cls).items()
            if name.partition(".")[0] not in EngineConfig.NOT_IN_PLAN
        }

    def check(self, file: Path) -> None:
        """Refuse what the types alone let through."""
        if self.jaeger and not self.jaeger.startswith(("http://", "https://")):
            raise InputError(f'{file}: `jaeger` must be an address such as "http://localhost:16686".')

    def setup(self, file: Path, targets: tuple[str, ...]) -> Setup:
        """Return how workers are to run the code beside `file`."""
        return Setup(
            code_folder=str(file.resolve().parent),
            targets=targets,
            isolation=self.isolation,
            reset=self.reset,
            block=self.block,
            timeout=self.timeout,
        )

    def plan(self) -> Plan:
        """Return every key that affects an answer, written or left at its default."""
        return {key: value for key, value in as_stored(self).items() if key not in self.NOT_IN_PLAN}
