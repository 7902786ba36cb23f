"""The cases of a study with `[[arm]]` tables: each row of `cases`, as each arm fills it in and sways it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from swaycheck._contract.secrets import redact, without_secrets
from swaycheck_analyzers._base.digest import digest
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import did_you_mean
from swaycheck_analyzers._compare.terms import Scale
from swaycheck_analyzers._designs.framing.case_table import PROMPT, CaseRow, open_cases, rows_of
from swaycheck_analyzers._designs.framing.cases import StudyCase
from swaycheck_analyzers._designs.framing.config import ArmConfig, FramingConfig
from swaycheck_analyzers._designs.framing.slots import filled, leaves, slots_in
from swaycheck_analyzers._designs.study_source import StudySource
from swaycheck_analyzers._designs.sways.apply import Skipped, Swayed, apply_sway, check_sway

_BUILT_IN = (PROMPT, "fact", "task")  # slots of the arguments that need no column


@dataclass(frozen=True, slots=True)
class DeclaredCases:
    """What `[[arm]]`, `prompt` and `cases` come to."""

    cases: list[StudyCase] = field(default_factory=list)
    slots: dict[tuple[str, str], Mapping[str, str]] = field(default_factory=dict)  # by case and arm
    notices: list[Notice] = field(default_factory=list)  # on rows of the table that are no cases


def declared_cases(source: StudySource, config: FramingConfig, scale: Scale | None) -> DeclaredCases:
    """Return the study's cases, or raise InputError at the first arm, slot or cell that is at fault."""
    file = source.file
    wanted = slots_in([config.prompt, *([arm.fill, config.arguments_of(arm.name)] for arm in config.arm)])
    table = open_cases(source.table(config.cases), wanted) if config.cases else None
    columns = {name: column for name in (*wanted, PROMPT) if table and (column := table.find(name))}
    has_prompt = PROMPT in columns or any(PROMPT in arm.fill for arm in config.arm)
    template = config.prompt or (f"{{{PROMPT}}}" if has_prompt else "")
    headings = [name.strip() for name in table.columns] if table else None
    used: set[str] = set()
    for arm in config.arm:
        place = f'{file}, arm "{arm.name}"'
        if arm.sway:
            check_sway(arm.sway, place)
        needed = _slots_of(arm, template, config, columns)
        arguments = config.arguments_of(arm.name)
        if not template and (arm.sway or not arguments or PROMPT in slots_in(arguments)):
            raise _no_prompt(file, config, headings)
        for name in sorted(needed - columns.keys()):
            raise _unfilled(name, place, config, headings)
        used |= needed & columns.keys()
    if table and not used:
        raise InputError(
            f"{file}: no column of {config.cases} is used, so its rows would all be one case. "
            f"Put one in the prompt, as in {{{table.columns[0].strip()}}}."
        )
    rows = rows_of(table, {name: columns[name] for name in sorted(used)}) if table else [CaseRow(str(file))]
    _check_fills(file, config, template, rows)
    declared = DeclaredCases(notices=table.notices if table else [])
    sway = partial(apply_sway, folder=config.code_in(file), functions=source.functions)
    for row in rows:
        slots = {arm.name: _texts_for(arm, row) for arm in config.arm}
        declared.cases.append(_case_of(row, slots, template, sway, config, scale))
        declared.slots.update({(row.id, arm): texts for arm, texts in slots.items()})
    return declared


def _slots_of(arm: ArmConfig, template: str, config: FramingConfig, columns: Mapping[str, str]) -> set[str]:
    """Return the slots that an arm leaves to the columns."""
    in_arguments = set(slots_in(config.arguments_of(arm.name))) - {PROMPT}
    in_arguments -= set(_BUILT_IN) - columns.keys()
    return ({*slots_in(template), *in_arguments} - arm.fill.keys()) | set(slots_in(arm.fill))


def _no_prompt(file: Path, config: FramingConfig, headings: list[str] | None) -> InputError:
    table = f", or name a column of {config.cases} so (it has: {', '.join(headings)})" if headings else ""
    return InputError(f'{file}: there is no prompt. Add prompt = "..." above the first [table]{table}.')


def _unfilled(name: str, place: str, config: FramingConfig, headings: list[str] | None) -> InputError:
    fills = [key for arm in config.arm for key in arm.fill if key != name]
    close = did_you_mean(name, [*(headings or ()), *fills])
    table = f"{config.cases} has no such column, only: {', '.join(headings)}. " if headings else ""
    return InputError(
        f"{place}: nothing fills {{{name}}}. {table}{close and close + ' '}Give it in the arm's `fill` or as "
        f"a column of `cases`, or write {{{{{name}}}}} to keep it as text."
    )


def _check_fills(file: Path, config: FramingConfig, template: str, rows: list[CaseRow]) -> None:
    """Refuse a `fill` that has no slot, in the study or in the prompt of some row."""
    for arm in config.arm:
        slots = slots_in([template, config.arguments_of(arm.name)])
        for name in sorted(arm.fill.keys() - slots):
            lacking = [row for row in rows if f"{{{name}}}" not in row.cells.get(PROMPT, "")]
            if len(lacking) == len(rows):
                fix = did_you_mean(name, slots, otherwise=f"Put {{{name}}} where its text goes.")
                raise InputError(f'{file}, arm "{arm.name}": `fill` gives "{name}", which has no slot. {fix}')
            if lacking:
                raise InputError(
                    f'{lacking[0].place}: its prompt has no {{{name}}} for "{arm.name}" to fill.'
                )
        for name in sorted({name for other in config.arm for name in other.fill} - arm.fill.keys()):
            if PROMPT not in arm.fill and any(f"{{{name}}}" in row.cells.get(PROMPT, "") for row in rows):
                raise InputError(f'{file}, arm "{arm.name}": nothing fills {{{name}}}. Give it in `fill`.')


def _texts_for(arm: ArmConfig, row: CaseRow) -> Mapping[str, str]:
    """Return the text of each slot. A prompt in a cell keeps all its braces but those that the arm fills."""
    if not arm.fill:
        return row.cells
    fill = {name: filled(str(text), row.cells) for name, text in arm.fill.items()}
    own = {PROMPT: filled(row.cells[PROMPT], fill, escapes=False)} if PROMPT in row.cells else {}
    return {**row.cells, **own, **fill}


def _case_of(
    row: CaseRow,
    slots: Mapping[str, Mapping[str, str]],
    template: str,
    sway: Callable[..., Swayed | Skipped],
    config: FramingConfig,
    scale: Scale | None,
) -> StudyCase:
    control = config.arm[0].name
    arguments = {arm: filled(config.arguments_of(arm), {**texts, PROMPT: ""}) for arm, texts in slots.items()}
    prompts: dict[str, Swayed] = {}
    skipped: dict[str, str] = {}
    for arm in config.arm:
        prompt = filled(template, slots[arm.name])
        if template and not prompt.strip():
            raise InputError(f'{row.place}: the prompt of "{arm.name}" is empty. Give it some text.')
        given: Swayed | Skipped = Swayed(prompt)
        if arm.sway:
            given = sway(arm.sway, prompt, seed=f"{config.seed}/{row.id}")
        if isinstance(given, Skipped):
            skipped[arm.name] = given.reason
            continue
        prompts[arm.name] = given
        one, other = ((prompts[n], arguments[n], config.agent_of(n)) for n in (arm.name, control))
        if arm.name != control and one == other:
            raise InputError(
                f'{row.place}: the arm "{arm.name}" is the same as the control, "{control}". Give it '
                "another `fill`, `arguments` or `agent`, or a `sway`."
            )
    return StudyCase(
        id=row.id,
        scenario=row.scenario,
        texts={arm: (given.prompt,) for arm, given in prompts.items()},
        content=digest(sorted(map(redact, row.cells.values())), 8),
        task=(config.task or "").strip(),
        scale=scale,
        changes=dict(_changes({arm: arguments[arm] for arm in prompts})),
        options={arm: given.options for arm, given in prompts.items() if given.options},
        skipped=skipped,
    )


def _changes(arguments: Mapping[str, dict[str, Any]]) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each arm with its values, without secrets, of the arguments that are not alike in all arms."""
    first, *others = arguments.values()
    if all(one == first for one in others):
        return
    values = {arm: dict(leaves(without_secrets(given))) for arm, given in arguments.items()}
    paths = dict.fromkeys(path for own in values.values() for path in own)
    differing = [path for path in paths if len({repr(own.get(path)) for own in values.values()}) > 1]
    for arm, own in values.items():
        yield arm, {path: str(own[path]) for path in differing if path in own}
