"""The keys of a framing study's file."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from swaycheck_analyzers._engine.config import Keys, Reference, RunnerKeys

Delivery = Literal["prompt", "tool", "document", "model"]
Share = Annotated[float, Meta(gt=0, lt=1)]
Scale = tuple[float, float]


class ScenarioKeys(Keys, frozen=True, kw_only=True):
    name: Annotated[str, Meta(min_length=1)]
    positive: str | Annotated[tuple[str, ...], Meta(min_length=1)]
    negative: str | Annotated[tuple[str, ...], Meta(min_length=1)]
    task: str | None = None
    levels: tuple[float, ...] = ()
    scale: Scale | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    attested: bool | str = False  # or by whom


class StudyKeys(RunnerKeys, frozen=True, kw_only=True):
    agent: Reference
    repeats: Annotated[int, Meta(ge=2, le=100_000)] = 10
    suite: str | tuple[str, ...] = ()
    levels: tuple[float, ...] = ()  # for the suite, and for scenarios that give none
    task: str | None = None  # likewise
    scenario: tuple[ScenarioKeys, ...] = ()
    pairs: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    deliver: Delivery = "prompt"
    deliver_to: str | None = None
    sequential: bool = False
    scale: Scale | None = None
    tolerance: Share = 0.2
    shift_tolerance: Share = 0.1
    accept_below: Share | None = None
    require: tuple[str, ...] | None = None
    fields: dict[str, str] = field(default_factory=dict)
    embedding_model: str | None = None
