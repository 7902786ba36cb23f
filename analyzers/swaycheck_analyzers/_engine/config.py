"""The keys that every kind of study file has."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from swaycheck._contract.urls import is_credential
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._engine.budget import Limits
from swaycheck_analyzers._engine.jobs import Isolation, Setup
from swaycheck_analyzers._engine.toml_file import STUDY_FORMAT
from swaycheck_analyzers._read.runs.pricing import Price

Reference = Annotated[str, Meta(pattern=r"^\w+(\.\w+)*(?<!\.py):\w+(\.\w+)*$")]
Count = Annotated[int, Meta(ge=0)]

# They change no answer, so they may change when a study is resumed.
_NOT_IN_PLAN = {"concurrency", "retries", "max_cost", "max_tokens", "prices", "estimate", "jaeger", "name"}
_DEFAULT_CONCURRENCY = 4


class Keys(msgspec.Struct, frozen=True, kw_only=True):
    """A table of a study file."""


class SnapshotKeys(Keys, frozen=True, kw_only=True):
    folder: str | None = None  # default: `snapshot` in the study's folder
    on_miss: Literal["record", "fail"] = "record"
    live: tuple[str, ...] = ()  # tools and hosts that are never frozen


class EnvironmentKeys(Keys, frozen=True, kw_only=True):
    model: str | None = None
    model_version: str | None = None
    system_prompt: str | None = None
    temperature: float | None = None
    tools: str | tuple[str, ...] | None = None
    retrieval_database: str | None = None
    data_snapshot: Any = None  # a name, a path or a date
    memory_setting: str | None = None
    run_time: Any = None


class EstimateKeys(Keys, frozen=True, kw_only=True):
    """One run's tokens, for `--dry-run`."""

    input_tokens: Count
    output_tokens: Count


class RunnerKeys(Keys, frozen=True, kw_only=True):
    """A stored plan leaves out the keys at their defaults, so no default may ever change."""

    format: Annotated[int, Meta(ge=1)] = STUDY_FORMAT
    name: str | None = None
    seed: Annotated[int, Meta(ge=0, lt=2**62)] = 0
    simulated: bool = False
    jaeger: Annotated[str, Meta(min_length=1)] | None = None
    isolation: Isolation = "fork"
    reset: Reference | None = None
    block: tuple[str, ...] = ()
    snapshot: bool | SnapshotKeys = False
    environment: EnvironmentKeys | None = None
    timeout: Annotated[float, Meta(gt=0, le=1_000_000)] = 600
    concurrency: Annotated[int, Meta(ge=1, le=256)] | None = None
    retries: Count = 4
    max_cost: Annotated[float, Meta(gt=0, le=1e12)] | None = None
    max_tokens: Annotated[int, Meta(gt=0)] | None = None
    prices: dict[str, Price] = msgspec.field(default_factory=dict)
    estimate: EstimateKeys | None = None

    def check(self, file: Path) -> None:
        """Refuse what the types alone let through."""
        if self.jaeger and not self.jaeger.startswith(("http://", "https://")):
            raise InputError(f'{file}: `jaeger` must be an address such as "http://localhost:16686".')

    def setup(self, file: Path, *targets: str) -> Setup:
        """How the engine is to run the code beside `file`."""
        return Setup(
            code_folder=str(file.resolve().parent),
            targets=targets,
            isolation=self.isolation,
            reset=self.reset,
            block=self.block,
            timeout=self.timeout,
        )

    def limits(self) -> Limits:
        """Runs share what a reset hook clears, so with one they go singly by default."""
        return Limits(
            concurrency=self.concurrency or (1 if self.reset else _DEFAULT_CONCURRENCY),
            retries=self.retries,
            max_cost=self.max_cost,
            max_tokens=self.max_tokens,
            prices=self.prices,
        )

    def plan(self) -> dict[str, Any]:
        """The keys that affect an answer and are not at their defaults, as JSON."""
        return {key: value for key, value in for_manifest(_set_keys(self)).items() if key not in _NOT_IN_PLAN}


def _set_keys(value: Any) -> Any:
    """Without keys that equal their defaults, so that neither these nor new keys change a plan."""
    if isinstance(value, tuple):
        return [_set_keys(item) for item in value]
    if not isinstance(value, msgspec.Struct):
        return value
    keys = {}
    for key in msgspec.structs.fields(value):
        default = key.default if key.default_factory is msgspec.NODEFAULT else key.default_factory()
        if (given := getattr(value, key.name)) != default:
            keys[key.encode_name] = _set_keys(given)
    return keys


def for_manifest(value: Any) -> Any:
    """As JSON, without secrets."""
    return without_secrets(msgspec.json.decode(msgspec.json.encode(value)))


def without_secrets(value: Any) -> Any:
    """A manifest is shared with reviewers, so it holds no key that was given as an argument."""
    if isinstance(value, dict):
        return {
            key: "[redacted]" if isinstance(item, str) and is_credential(key) else without_secrets(item)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [without_secrets(item) for item in value]
    if isinstance(value, str) and "://" in value:
        value = re.sub(r"(?<=://)[^/@\s]+@", "[redacted]@", value)
        return re.sub(r"(?<=[?&])([\w.-]+)=[^&\s]*", _query_without_secret, value)
    return value


def _query_without_secret(parameter: re.Match[str]) -> str:
    return f"{parameter[1]}=[redacted]" if is_credential(parameter[1]) else parameter[0]
