"""The channels that some runs are compared in, and how runs become observations."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from swaycheck_analyzers._base.phrases import did_you_mean, some
from swaycheck_analyzers._channels import arguments, context, fields, keywords, rating, steps
from swaycheck_analyzers._compare.settings import WHOLE_ANSWER, is_named
from swaycheck_analyzers._compare.terms import Case, Channel, Observation, Value
from swaycheck_analyzers._read.answers.declared import PREFIX, FieldSpec
from swaycheck_analyzers._read.runs.record import Run

# In the order of an agent's work, which decides where a divergence is first seen. List a new one here.
CHANNELS = (
    keywords.KEYWORDS,
    steps.TOOLS,
    steps.GRAPH,
    arguments.ARGUMENTS,
    steps.RETRIEVED,
    context.CONTEXT,
    steps.READ,
    steps.STANCE,
    steps.CITED,
    rating.SCORE,
    rating.RECOMMENDATION,
    rating.CONFIDENCE,
)
CHANNEL_NAMES = tuple(channel.name for channel in CHANNELS)

_MOST_DIGITS = 9  # of a repeat's number


def is_channel(name: str) -> bool:
    """Return whether a name is a built-in channel's, or could be a field's."""
    return name in CHANNEL_NAMES or name.startswith(PREFIX)


def channels_for(
    runs: Sequence[Run],
    *,
    declared: Mapping[str, FieldSpec],
    ignore: Collection[str] = (),
    embedding_model: str | None = None,
) -> tuple[list[Channel], list[str]]:
    """Return the channels that suit some runs, chosen without a look at their arms, and what is not compared.

    Args:
        runs: of all arms.
        declared: the user's fields, by name.
        ignore: channels, fields, tools and arguments to set aside.
        embedding_model: compares queries by their meaning.
    """
    every_run, runs = runs, [run for run in runs if run.status == "ok"]
    fitted = [arguments.without(ignore), context.without(ignore)]
    fitted += [steps.stance_for(runs), rating.recommendation_for(runs)]
    fitted += [keywords.by_meaning(embedding_model)] if embedding_model else []
    channels = {channel.name: channel for channel in (*CHANNELS, *fitted)}
    usual = [one for one in channels.values() if one.is_answer and _is_usual(one, runs)]
    is_rated = any(one.part == "conclusion" for one in usual)
    passed_over: list[str] = []
    others = list(
        fields.undeclared_channels(runs, declared, decide=not (declared or is_rated), passed_over=passed_over)
    )
    others += fields.long_text_channels(runs, declared)
    if declared or any(one.part == "conclusion" for one in others):
        # The answers have a form of their own, in which the preset's finds are by chance.
        channels = {name: one for name, one in channels.items() if not one.is_answer or one in usual}
    own = (fields.declared_channel(name, spec) for name, spec in declared.items())
    channels |= {channel.name: channel for channel in (*own, *others)}
    kept = [
        one
        for one in channels.values()
        if not is_named(one.name, ignore) and not (one.is_answer and WHOLE_ANSWER in ignore)
    ]
    note = (
        "Parts of the answer that are rare, or are ids, times or free text, are not compared: "
        f"{some(passed_over)}."
    )
    idle = _idle_names(ignore, channels, every_run) if ignore else ()
    return kept, [note] * bool(passed_over) + list(idle)


def _idle_names(ignore: Collection[str], channels: Iterable[str], runs: Sequence[Run]) -> Iterator[str]:
    """Yield a sentence for each name under `ignore` that stands for nothing in the runs."""
    known = {*CHANNEL_NAMES, *channels, WHOLE_ANSWER, "case"}
    for run in runs:
        known.update(run.unseen, (name for name, _ in run.unread_columns))
        known.update(PREFIX + name for name, _ in run.other_fields)
        known.update(f"arguments.{name}" for name, _ in (*(run.arguments or ()), *run.options))
        known.update(f"results.{tool}" for tool in run.tools or ())
    for name in ignore:
        if not any(is_named(one.casefold(), [name.casefold()]) for one in known):
            hint = did_you_mean(name, {part for one in known for part in (one, *one.split("."))})
            yield f"`ignore` names {name!r}, which these runs do not have. {hint or 'Check its spelling.'}"


def _is_usual(channel: Channel, runs: Sequence[Run]) -> bool:
    read = channel.read
    return read is not None and 2 * sum(read(run) is not None for run in runs) > len(runs)


def observe(
    runs: Iterable[Run], channels: Sequence[Channel], case_of: Callable[[Run], Case]
) -> list[Observation]:
    """Return what each run shows in each channel.

    Args:
        runs: runs whose `arm` is set.
        channels: built-in ones, or any others that can `read` a run.
        case_of: gives the case that a run belongs to.
    """
    readers = {channel.name: channel.read for channel in channels if channel.read}
    scale_readers = [(channel.name, channel.read_scale) for channel in channels if channel.read_scale]
    judges_answers = any(channel.is_answer for channel in channels)
    observations = []
    for run in runs:
        unread = judges_answers and run.status == "ok" and run.answer_state in ("unreadable", "ambiguous")
        repeat = run.labels.get("repeat", "")
        observations.append(
            Observation(
                case=case_of(run),
                arm=run.arm or "",
                values=_RunValues(run, readers),
                repeat=int(repeat) if repeat.isdecimal() and len(repeat) <= _MOST_DIGITS else None,
                status="unreadable" if unread else run.status,
                paraphrase=run.labels.get("paraphrase"),
                stated_scales={name: scale for name, read in scale_readers if (scale := read(run))} or None,
                run=run,
            )
        )
    return observations


class _RunValues(Mapping[str, Value]):
    """A run's values, read when they are asked for. A dict for each run would add a quarter to the memory."""

    __slots__ = ("_readers", "_run")

    def __init__(self, run: Run, readers: Mapping[str, Callable[[Run], Value]]) -> None:
        self._run = run
        self._readers = readers

    def __getitem__(self, name: str) -> Value:
        return self._readers[name](self._run)

    def get(self, name: str, default: Any = None) -> Any:  # the inherited one is several times slower
        return self._readers[name](self._run) if name in self._readers else default

    def __iter__(self) -> Iterator[str]:
        return iter(self._readers)

    def __len__(self) -> int:
        return len(self._readers)
