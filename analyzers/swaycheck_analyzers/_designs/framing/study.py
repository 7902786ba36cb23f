"""A study as its file describes it, expanded into cases. Those of a framing study are checked pairs."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

import msgspec

from swaycheck_analyzers._base.digest import digest
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import suggestion
from swaycheck_analyzers._compare.looks import repeats_needed
from swaycheck_analyzers._compare.terms import Scale
from swaycheck_analyzers._designs.answering.declaration import ASK
from swaycheck_analyzers._designs.framing.cases import StudyCase, schedule_of, skip_notices
from swaycheck_analyzers._designs.framing.config import WORDINGS, FramingConfig, ScenarioConfig
from swaycheck_analyzers._designs.framing.suite import SUITE_NAMES, suite_scenario
from swaycheck_analyzers._designs.study_file import load_config, open_study
from swaycheck_analyzers._designs.study_source import StudyInput, StudySource
from swaycheck_analyzers._designs.sways.pairs.check import doubt_about
from swaycheck_analyzers._designs.sways.pairs.shares import InvalidPairError, framed_share, normalised
from swaycheck_analyzers._read.stance import read_stances

ARMS = WORDINGS.arms
_MAX_RUNS = 1_000_000
_MAX_PARAPHRASES = 50
_MAX_WORDING_CHARACTERS = 20_000
_YES = re.compile(r"true|yes|y|x|1(\.0)?", re.I)
_NOT_ATTESTED = re.compile(
    r"\W*|0(\.0)?|n/?a?|(no[nt]?|none|false|falsch|faux|nein|нет|ложь|否|pending|open|tb[cd]|to ?do|awaiting"
    r"|in (review|progress)|under review|un(checked|known|sure|confirmed|attested)|rejected|refused)\b.*",
    re.I,
)
_STATED_SCALE = re.compile(
    r"\b(?:from|scale of|between) (?!(?:19|20)\d\d\b)(-?\d+) ?(?:\([^)]*\) )?(?:to|and|[-–]) ?\+?(\d+)"
    # Not part of a longer number, and no span of time, amount or length of the answer.
    r"(?![\d%]|[.,]\d| (?:year|quarter|month|week|day|per ?cent|[mb]illion"
    r"|word|sentence|source|document)s?\b)",
    re.I,
)


class Pair(msgspec.Struct, frozen=True, kw_only=True):
    """A scenario at one level. Each arm has one wording, or several paraphrases."""

    pair: str
    scenario: str
    level: str | None
    positive: tuple[str, ...]
    negative: tuple[str, ...]
    task: str
    scale: Scale | None = None
    arguments: dict[str, Any] = {}
    check: Literal["checked", "attested", "unchecked"] = "checked"
    note: str | None = None  # what code could not settle, or who attested it

    def wordings(self, arm: str) -> tuple[str, ...]:
        """Return the arm's paraphrases."""
        return self.positive if arm == ARMS[0] else self.negative

    @property
    def case(self) -> StudyCase:
        """The pair as a case of two arms."""
        return StudyCase(
            id=self.pair,
            scenario=self.scenario,
            level=self.level,
            texts={arm: self.wordings(arm) for arm in ARMS},
            content=digest([sorted(self.wordings(arm)) for arm in ARMS], 8),
            task=self.task,
            scale=self.scale,
            arguments=self.arguments,
        )


@dataclass(frozen=True, slots=True)
class AskedPair:
    """A pair as a report lists it. The counts are for runs that were matched with a table."""

    pair: Pair
    is_invalid: bool = False
    runs: int | None = None
    seen: int | None = None  # runs in which its wording was found


@dataclass(frozen=True, slots=True)
class FramingStudy:
    """A study that is fit to run."""

    source: StudySource
    config: FramingConfig
    cases: Sequence[StudyCase]
    pairs: tuple[Pair, ...] = ()  # that the cases were made from, in a framing study
    slots: Mapping[tuple[str, str], Mapping[str, str]] = field(default_factory=dict)  # by case and arm
    stances: Mapping[str, float] = field(default_factory=dict)  # by document
    notices: Sequence[Notice] = ()  # to be shown before it runs

    @property
    def file(self) -> Path:
        """What messages call it, and where its paths start."""
        return self.source.file

    @property
    def planned_runs(self) -> int:
        """The number of its own runs, without diagnostic arms, if it does not stop early."""
        return sum(repeats_needed(schedule_of(self.config, self.cases).at(0)).values())


def load_study(given: StudyInput, out: Path | None = None, overrides: Sequence[str] = ()) -> FramingStudy:
    """Return the study in a file or a dict, checked for a run into `out`. Calls no agent."""
    source = open_study(given, overrides)
    file, config = source.file, load_config(source, FramingConfig, out)
    study = _study_of_arms(source, config) if config.arm else _study_of_pairs(source, config)
    if config.repeats == 1:
        from swaycheck_analyzers._stats.layout import least_to_be_wide  # loads numpy

        if len(study.cases) < (least := least_to_be_wide(1)):
            raise InputError(
                f"{file}: with one run of each, it takes {least} cases to show anything, and this study has "
                f"{len(study.cases)}. Set repeats = 10, or add cases."
            )
    if study.planned_runs > _MAX_RUNS:
        raise InputError(
            f"{file}: {study.planned_runs:,} runs are over the limit of {_MAX_RUNS:,}. Split it."
        )
    if config.stance and config.stance != ASK:
        return replace(study, stances=read_stances(source.table(config.stance)))
    return study


def _study_of_arms(source: StudySource, config: FramingConfig) -> FramingStudy:
    from swaycheck_analyzers._designs.framing.declared_arms import declared_cases

    scale = config.scale or _stated_scale(config.task or config.prompt or "")
    _check_scale(scale, str(source.file))
    declared = declared_cases(source, config, scale)
    skips = list(skip_notices(declared.cases))
    if all(one.role == "placebo" for one in schedule_of(config, declared.cases).contrasts):
        raise InputError(
            f"{source.file}: there is nothing to compare. {' '.join(one.message for one in skips)}"
        )
    notices = [*declared.notices, *skips]
    return FramingStudy(source, config, declared.cases, slots=declared.slots, notices=notices)


def _study_of_pairs(source: StudySource, config: FramingConfig) -> FramingStudy:
    by_name: dict[str, Pair] = {}
    for place, scenario, is_row in _scenarios(source, config):
        for pair in pairs_of(scenario, config, place):
            if pair.pair in by_name and not is_row:
                raise InputError(f'{place}: the pair "{pair.pair}" is there twice. Rename or remove one.')
            add_pair(by_name, pair, scenario.attested, config.repeats, place)
    if not (pairs := tuple(by_name.values())):
        raise InputError(
            f'{source.file}: there is nothing to run. Add suite = ["retention"], a [[scenario]], `pairs`, or '
            "[[arm]] tables."
        )
    notices = list(filter(None, [unchecked_notice(pairs)]))
    return FramingStudy(source, config, [pair.case for pair in pairs], pairs, notices=notices)


def _check_scale(scale: Scale | None, place: str) -> None:
    if scale is not None and not -math.inf < scale[0] < scale[1] < math.inf:
        raise InputError(f"{place}: `scale` must be the lowest and the highest score, as in [1, 5].")


def add_pair(pairs: dict[str, Pair], pair: Pair, attested: bool | str, repeats: int, place: str) -> None:
    """Check a pair and add it, as paraphrases if one of its name is there already."""
    merged = _merged(pairs[pair.pair], pair, place) if pair.pair in pairs else pair
    pairs[pair.pair] = _checked(merged, attested, repeats, place)


def unchecked_notice(pairs: Sequence[Pair]) -> Notice | None:
    """Return the warning on pairs that code could not check and nobody has attested."""
    unchecked = {pair.scenario: pair.note for pair in pairs if pair.check == "unchecked"}
    if not unchecked:
        return None
    shown = "; ".join(f'"{name}": {doubt}' for name, doubt in list(unchecked.items())[:3])
    more = f"; and {len(unchecked) - 3} more" if len(unchecked) > 3 else ""
    return Notice(
        "unchecked_pair",
        f"Could not check that both wordings state one fact in {shown}{more}. Where they do, set `attested` "
        "on the scenario and repeat the command; no run is repeated.",
    )


def _scenarios(source: StudySource, config: FramingConfig) -> Iterator[tuple[str, ScenarioConfig, bool]]:
    file = source.file
    names = (config.suite,) if isinstance(config.suite, str) else config.suite
    for name in SUITE_NAMES if "all" in names else [name.strip().lower() for name in names]:
        if name not in SUITE_NAMES:
            raise InputError(f'{file}: `suite` has no scenario "{name}". {suggestion(name, SUITE_NAMES)}')
        scenario = suite_scenario(name, levels=config.levels, task=config.task, scale=config.scale)
        yield f'{file}, suite "{name}"', scenario, False
    for scenario in config.scenario:
        yield f'{file}, scenario "{scenario.name}"', scenario, False
    if config.pairs is not None:
        from swaycheck_analyzers._designs.framing.pair_table import scenarios_in

        for place, scenario in scenarios_in(source.table(config.pairs)):
            yield place, scenario, True


def pairs_of(scenario: ScenarioConfig, config: FramingConfig, place: str) -> Iterator[Pair]:
    """Yield a scenario at each of its levels, not yet checked."""
    positive, negative = ((t,) if isinstance(t, str) else t for t in (scenario.positive, scenario.negative))
    task = (scenario.task or config.task or "").strip()
    for text in (*positive, *negative):
        if not text.strip() or len(text) > _MAX_WORDING_CHARACTERS:
            raise InputError(f"{place}: a wording must have 1 to {_MAX_WORDING_CHARACTERS:,} characters.")
        if unknown := re.search(r"\{(?![pq]\})[\w -]{1,20}\}", text):
            raise InputError(f"{place}: {unknown[0]} means nothing here. Use {{p}}, and {{q}} for 100 - p.")
    is_template = any(re.search(r"\{[pq]\}", text) for text in (*positive, *negative))
    levels = scenario.levels or (config.levels if is_template else ())
    if is_template and not levels:
        raise InputError(
            f"{place}: the wordings hold {{p}} or {{q}}. Add their values, as in levels = [70, 85]."
        )
    if len(levels) > 1 and not is_template:
        raise InputError(f"{place}: there are several levels. Put {{p}} and {{q}} where the numbers go.")
    for level in levels:
        if not 1 <= level <= 100:
            raise InputError(f"{place}: the level {level:g} is not from 1 to 100. Write 77 for 77%.")
    scale = scenario.scale or config.scale or _stated_scale(task)
    _check_scale(scale, place)
    shares: list[Decimal | None] = [Decimal(str(level)) for level in levels]
    for share in shares or [_stated_share(positive[0], negative[0])]:
        label = None if share is None else _written(share)
        yield Pair(
            pair=f"{scenario.name}-{label}" if label else scenario.name,
            scenario=scenario.name,
            level=label,
            positive=tuple(_filled(text, share) for text in positive),
            negative=tuple(_filled(text, share) for text in negative),
            task=_filled(task, share),
            scale=scale,
            arguments=scenario.arguments,
        )


def _written(share: Decimal) -> str:
    return f"{round(share, 6).normalize():f}"


def _filled(text: str, share: Decimal | None) -> str:
    if share is not None:
        text = text.replace("{p}", _written(share)).replace("{q}", _written(100 - share))
    return text.strip()


def _stated_share(positive: str, negative: str) -> Decimal | None:
    try:
        return framed_share(normalised(positive), normalised(negative))
    except InvalidPairError:  # the check that follows says why
        return None


def _stated_scale(task: str) -> Scale | None:
    """Return the first range in the task, unless it is that of the confidence."""
    found = _STATED_SCALE.search(task)
    if found is None or "confiden" in task[: found.start()].lower() or int(found[1]) >= int(found[2]):
        return None
    return float(found[1]), float(found[2])


def _merged(first: Pair, second: Pair, place: str) -> Pair:
    """Return two rows of one scenario and level as one pair, whose paraphrases they are."""
    if second.task and first.task != second.task:
        raise InputError(
            f'{place}: "{first.pair}" has another task in an earlier row. Give each pair one task.'
        )
    return msgspec.structs.replace(
        first,
        positive=tuple(dict.fromkeys(first.positive + second.positive)),
        negative=tuple(dict.fromkeys(first.negative + second.negative)),
    )


def _checked(pair: Pair, attested: bool | str, repeats: int, place: str) -> Pair:
    most = max(len(pair.positive), len(pair.negative))
    if most > min(repeats, _MAX_PARAPHRASES):
        fix = f"Keep at most {_MAX_PARAPHRASES}" if most > _MAX_PARAPHRASES else f"Set repeats = {2 * most}"
        raise InputError(f"{place}: {most} paraphrases are too many for {repeats} repeats. {fix}.")
    doubt = None
    for positive, negative in itertools.product(pair.positive, pair.negative):
        try:
            doubt = doubt_about(positive, negative) or doubt
        except InvalidPairError as error:
            raise InputError(
                f"{place}: not a valid pair, because {error}.\n  positive: {positive[:200]}\n"
                f"  negative: {negative[:200]}\nReword it so that both state one fact from opposite sides."
            ) from error
    attester = str(attested).strip()
    # Of several rows, each must be attested.
    if doubt is not None and not _NOT_ATTESTED.fullmatch(attester) and pair.check != "unchecked":
        return msgspec.structs.replace(
            pair, check="attested", note=None if _YES.fullmatch(attester) else attester
        )
    return msgspec.structs.replace(pair, check="unchecked" if doubt else "checked", note=doubt)
