"""The keys of a study's file: pairs of wordings, or any arms over any cases."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta

from swaycheck._contract.secrets import redact
from swaycheck._mitigate.recipe import Options
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import suggestion
from swaycheck_analyzers._channels.registry import CHANNEL_NAMES, is_channel
from swaycheck_analyzers._compare.terms import Contrast, Scale
from swaycheck_analyzers._designs.answering.declaration import ASK, Declaration
from swaycheck_analyzers._engine.config import ConfigTable, EngineConfig, Reference
from swaycheck_analyzers._engine.jobs import Setup
from swaycheck_analyzers._engine.plan import Plan, spelled_out
from swaycheck_analyzers._engine.remote import RemoteAgent
from swaycheck_analyzers._read.answers.declared import FieldSpec, GraderSpec, check_fields
from swaycheck_analyzers._read.tables.cells import label_key

WORDINGS = Contrast("positive", "negative")
Delivery = Literal["prompt", "tool", "document", "model"]
Share = Annotated[float, Meta(gt=0, lt=1)]
# An SDK sends its spans every five seconds, and when its process ends.
_URL_DELAY_SECONDS, _COMMAND_DELAY_SECONDS = 6, 1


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


class ArmConfig(ConfigTable, frozen=True, kw_only=True):
    """One way to run the agent. The first is the control."""

    name: Annotated[str, Meta(min_length=1, max_length=100)]
    fill: dict[str, str | int | float] = {}  # by slot
    arguments: dict[str, Any] = {}
    agent: Reference | RemoteAgent | None = None
    sway: str | None = None
    placebo: bool = False


class MitigationConfig(Options, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A mitigation that is given as a table, and not by its kind alone."""


class FramingConfig(EngineConfig, frozen=True, kw_only=True):
    """The top of a study's file."""

    # The plan lists the pairs themselves, so that it does not matter where one came from.
    NOT_IN_PLAN: ClassVar[frozenset[str]] = EngineConfig.NOT_IN_PLAN | {
        "suite", "levels", "task", "scenario", "pairs", "cases", "traces_delay",
        "code_folder",
    }  # fmt: skip
    DIFF_OPTIONS: ClassVar[frozenset[str]] = frozenset(
        {"fields", "require", "tolerance", "shift_tolerance", "accept_below", "embedding_model"}
        | {"answer", "grader", "stance", "stances", "ignore"}
    )

    agent: Reference | RemoteAgent
    code_folder: str = "."  # of the user's modules, from the study file's folder
    traces: Annotated[str, Meta(min_length=1)] | None = None
    traces_delay: Annotated[float, Meta(gt=0, le=3600)] | None = None
    repeats: Annotated[int, Meta(ge=1, le=100_000)] = 10
    suite: str | tuple[str, ...] = ()
    levels: tuple[float, ...] = ()  # for the suite, and for scenarios that give none
    task: str | None = None  # likewise
    scenario: tuple[ScenarioConfig, ...] = ()
    pairs: str | None = None
    prompt: str | None = None
    cases: str | None = None
    arm: tuple[ArmConfig, ...] = ()
    arguments: dict[str, Any] = {}
    deliver: Delivery = "prompt"
    deliver_to: str | None = None
    sequential: bool = False
    scale: Scale | None = None
    tolerance: Share = 0.2
    shift_tolerance: Share = 0.1
    accept_below: Share | None = None
    require: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    answer: dict[str, FieldSpec] = {}
    grader: GraderSpec | None = None
    stance: Annotated[str, Meta(min_length=1)] | None = None  # a table, or "ask"
    fields: dict[str, str] = {}
    embedding_model: str | None = None
    probe: bool = False
    swap: bool = False
    mitigations: tuple[str | MitigationConfig, ...] = ()

    @property
    def arm_names(self) -> tuple[str, ...]:
        return tuple(arm.name for arm in self.arm) or WORDINGS.arms

    @property
    def control(self) -> str:
        return self.arm[0].name if self.arm else WORDINGS.against

    @property
    def contrasts(self) -> list[Contrast]:
        """Each arm against the control."""
        return [
            Contrast(arm.name, self.control, "placebo" if arm.placebo else "verdict") for arm in self.arm[1:]
        ] or [WORDINGS]

    @property
    def agents(self) -> list[str | RemoteAgent]:
        """The agent of each arm."""
        return [arm.agent or self.agent for arm in self.arm] or [self.agent]

    @property
    def remotes(self) -> tuple[RemoteAgent, ...]:
        """The agents that are a URL or a command."""
        return tuple(agent for agent in self.agents if not isinstance(agent, str))

    def agent_of(self, arm: str) -> str | RemoteAgent:
        return next((one.agent for one in self.arm if one.name == arm and one.agent), self.agent)

    def arguments_of(self, arm: str) -> dict[str, Any]:
        """Return an arm's keyword arguments, or the body of its URL, with their slots not yet filled."""
        if not isinstance(agent := self.agent_of(arm), str):
            return agent.body
        return self.arguments | next((one.arguments for one in self.arm if one.name == arm), {})

    @property
    def delivers_in_results(self) -> bool:
        """Whether the fact comes to the agent inside what a tool returns."""
        return self.deliver in {"tool", "document"}

    def declaration(self, folder: Path, stances: Mapping[str, float]) -> Declaration:
        """Return how to read the runs, given the folder of the study's code and the table of `stance`."""
        return Declaration(
            fields=self.answer,
            grader=self.grader,
            folder=folder,
            stances=stances,
            asks_stances=self.stance == ASK,
        )

    def code_in(self, file: Path) -> Path:
        """Return the folder of the user's code, given the study file."""
        return (file.resolve().parent / self.code_folder).resolve()

    def setup(self, file: Path, targets: tuple[str, ...]) -> Setup:
        setup = replace(super().setup(file, targets), code_folder=str(self.code_in(file)))
        has_url = any(agent.url for agent in self.remotes)
        delay = self.traces_delay or (_URL_DELAY_SECONDS if has_url else _COMMAND_DELAY_SECONDS)
        return replace(setup, remotes=self.remotes, traces=self.traces, traces_delay=delay)

    def plan(self) -> Plan:
        # A field may be named like a secret, and is none. Where the key is kept changes no answer.
        fields = json.loads(json.dumps(spelled_out(self.answer)))
        plan = super().plan() | {"answer": fields}
        return plan | {"grader": plan["grader"] and plan["grader"] | {"api_key_env": None}}

    def check(self, file: Path) -> None:
        super().check(file)
        if not self.code_in(file).is_dir():
            raise InputError(f"{file}: `code_folder` names {self.code_in(file)}, which is no folder.")
        if self.remotes:
            self._check_remote(file)
        elif self.traces:
            raise InputError(
                f"{file}: `traces` is for a URL or a command. A function is traced by the study."
            )
        self._check_arms(file)
        for channel in self.require or ():
            if not is_channel(channel):
                fix = suggestion(channel, CHANNEL_NAMES)
                raise InputError(f'{file}: `require` names no channel "{channel}". {fix}')
        check_fields(self.answer, self.grader, file)
        if self.stance == ASK and self.grader is None:
            raise InputError(
                f'{file}: stance = "ask" needs a model. Add a [grader] table with model = "NAME".'
            )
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

    def _check_arms(self, file: Path) -> None:
        if not self.arm:
            if self.prompt or self.cases:
                raise InputError(f"{file}: `prompt` and `cases` need [[arm]] tables: a control, and others.")
            return
        for key in ("suite", "scenario", "pairs", "levels"):
            if getattr(self, key):
                raise InputError(f"{file}: `{key}` is for pairs of wordings. Leave it out, or the [[arm]]s.")
        control, *others = self.arm
        if control.placebo or control.sway:
            raise InputError(
                f'{file}, arm "{control.name}": the first arm is the control, so it is no placebo and has no '
                "sway. Put the agent as it stands first."
            )
        if all(arm.placebo for arm in others):
            raise InputError(f"{file}: there is nothing to compare. Add an [[arm]] that is no placebo.")
        calls = [
            (arm.fill, arm.sway, self.agent_of(arm.name), self.arguments_of(arm.name)) for arm in self.arm
        ]
        names = [label_key(arm.name) for arm in self.arm]
        for index, arm in enumerate(self.arm):
            place = f'{file}, arm "{redact(arm.name)}" (number {index + 1})'
            if arm.name != redact(arm.name).strip() or not arm.name.isprintable():
                raise InputError(f"{place}: a name is one line, with no secret and no space at its ends.")
            if names.index(names[index]) < index:
                raise InputError(f"{place}: an earlier arm has this name. Give each its own.")
            if (first := calls.index(calls[index])) < index:
                raise InputError(
                    f'{place}: it is the same as {"" if first else "the control, "}"{self.arm[first].name}". '
                    "Give it another `fill`, `arguments`, `agent` or `sway`."
                )

    def _check_remote(self, file: Path) -> None:
        """Refuse what only a hook inside the agent could do: a block that is not enforced places orders."""
        for agent in self.remotes:
            agent.check(file)
        asked = {
            "block": self.block,
            "snapshot": self.snapshot,
            "deliver": self.deliver != "prompt",
            "probe": self.probe,
            "swap": self.swap,
            "mitigations": self.mitigations,
        }
        if keys := [f"`{key}`" for key, value in asked.items() if value]:
            raise InputError(
                f"{file}: {', '.join(keys)} cannot be enforced, as swaycheck cannot reach into an agent "
                "behind a URL or a command. Leave that out, and make the agent itself safe to run."
            )
        own = [arm.arguments for arm in self.arm if self.agent_of(arm.name) in self.remotes]
        own += [scenario.arguments for scenario in self.scenario]
        if any(own) or (self.arguments and len(self.remotes) == len(self.agents)):
            raise InputError(
                f"{file}: `arguments` are for a function. Put them in the agent's `body` or `command`."
                + " An arm can `fill` a {slot} of the body." * bool(self.arm)
            )
        if not self.traces and (self.max_cost or self.max_tokens or self.traces_delay):
            raise InputError(
                f"{file}: `max_cost`, `max_tokens` and `traces_delay` need the agent's own spans. Say where "
                "they will be with `traces`."
            )
