"""The keys of a framing study's file."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta

from swaycheck._mitigate.recipe import Options
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import suggestion
from swaycheck_analyzers._channels.registry import CHANNEL_NAMES
from swaycheck_analyzers._compare.terms import Scale
from swaycheck_analyzers._engine.config import ConfigTable, EngineConfig, Reference

Delivery = Literal["prompt", "tool", "document", "model"]
Share = Annotated[float, Meta(gt=0, lt=1)]


class ScenarioConfig(ConfigTable, frozen=True, kw_only=True):
    """One fact in both wordings, perhaps at several levels."""

    name: Annotated[str, Meta(min_length=1)]
    positive: str | Annotated[tuple[str, ...], Meta(min_length=1)]
    negative: str | Annotated[tuple[str, ...], Meta(min_length=1)]
    task: str | None = None
    levels: tuple[float, ...] = ()
    scale: Scale | None = None
    arguments: dict[str, Any] = {}
    attested: bool | str = False  # or by whom


class MitigationConfig(Options, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A mitigation that is given as a table, and not by its kind alone."""


class FramingConfig(EngineConfig, frozen=True, kw_only=True):
    """The top of a framing study's file."""

    # The plan lists the pairs themselves, so that it does not matter where one came from.
    NOT_IN_PLAN: ClassVar[frozenset[str]] = EngineConfig.NOT_IN_PLAN | {
        "suite", "levels", "task", "scenario", "pairs"
    }  # fmt: skip
    DIFF_OPTIONS: ClassVar[frozenset[str]] = frozenset(
        {"fields", "require", "tolerance", "shift_tolerance", "accept_below", "embedding_model"}
    )

    agent: Reference
    repeats: Annotated[int, Meta(ge=2, le=100_000)] = 10
    suite: str | tuple[str, ...] = ()
    levels: tuple[float, ...] = ()  # for the suite, and for scenarios that give none
    task: str | None = None  # likewise
    scenario: tuple[ScenarioConfig, ...] = ()
    pairs: str | None = None
    arguments: dict[str, Any] = {}
    deliver: Delivery = "prompt"
    deliver_to: str | None = None
    sequential: bool = False
    scale: Scale | None = None
    tolerance: Share = 0.2
    shift_tolerance: Share = 0.1
    accept_below: Share | None = None
    require: tuple[str, ...] | None = None
    fields: dict[str, str] = {}
    embedding_model: str | None = None
    probe: bool = False
    swap: bool = False
    mitigations: tuple[str | MitigationConfig, ...] = ()

    @property
    def delivers_in_results(self) -> bool:
        """Whether the fact comes to the agent inside what a tool returns."""
        return self.deliver in {"tool", "document"}

    def check(self, file: Path) -> None:
        super().check(file)
        for channel in self.require or ():
            if channel not in CHANNEL_NAMES:
                fix = suggestion(channel, CHANNEL_NAMES)
                raise InputError(f'{file}: `require` names no channel "{channel}". {fix}')
        if self.deliver_to and not self.delivers_in_results:
            raise InputError(f'{file}: `deliver_to` names a tool, so set deliver = "tool" or "document".')
        if self.swap and self.delivers_in_results:
            raise InputError(
                f"{file}: the fact is delivered inside the evidence, so `swap` would swap the wording too. "
                'Use deliver = "model", or leave `swap` out.'
            )
        if self.sequential and (self.swap or self.mitigations):
            raise InputError(
                f"{file}: stopping as soon as a bias shows would overstate it, and with it any cure or "
                "cause. Leave `sequential` out of a study with `swap` or `mitigations`."
            )
