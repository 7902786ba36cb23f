"""The pairs that `diff --pairs` is given, checked as a study's are, and finding a run's own among them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from swaycheck_analyzers._phrases import some
from swaycheck_analyzers._problems import InputError, Notice
from swaycheck_analyzers._readers.steps import Step
from swaycheck_analyzers._readers.tables.cells import label_key
from swaycheck_analyzers._runs.evidence import stands_in
from swaycheck_analyzers._study.keys import StudyKeys
from swaycheck_analyzers._study.pair_check import doubt_about
from swaycheck_analyzers._study.pair_numbers import InvalidPairError
from swaycheck_analyzers._study.pair_table import open_pair_table, scenarios_of
from swaycheck_analyzers._study.spec import ARMS, Pair, add_pair, pairs_of

_QUOTES = str.maketrans("‘’“”„", '\'\'"""')
_MOST_DOUBTS = 3


class Wording(NamedTuple):
    """One side of a pair, or one paraphrase of it."""

    pair: str
    side: str
    text: str  # as `plain` gives it


class ListedPairs:
    """The runs are already made, so an invalid pair is set aside, where a study would refuse it."""

    def __init__(self, file: Path, columns: Mapping[str, str]) -> None:
        self.file = file
        self.pairs: dict[str, Pair] = {}
        self.invalid: dict[str, str] = {}  # why, by name
        table = open_pair_table(file, columns)
        self.has_scenarios = table.find("scenario") is not None
        labels = table.labels(table.find("pair", "pair id", "case", "case id", "id"))
        for row, scenario in enumerate(scenarios_of(table, file, columns)):
            place, label = table.place(row), labels[row]
            found = list(pairs_of(scenario, StudyKeys(agent=""), place))
            for pair in found:
                name = f"{label}-{pair.level}" if label and found[1:] else label or pair.pair
                if fault := _fault(pair):
                    self.invalid[name] = f"{place}: not a valid pair, because {fault}."
                if name in self.invalid:
                    self.pairs.setdefault(name, replace(pair, pair=name))
                else:
                    # No run is planned here, so repeats set no limit to the paraphrases.
                    add_pair(self.pairs, replace(pair, pair=name), scenario.attested, len(table), place)
        if len(self.invalid) == len(self.pairs):
            raise InputError(f"{next(iter(self.invalid.values()))} The table has no valid pair to compare.")
        self.notices = [*table.notices, *self._unchecked_notices()]
        self.wordings = tuple(
            Wording(name, side, plain(text))
            for name, pair in self.pairs.items()
            for side in ARMS
            for text in pair.wordings(side)
        )
        sizes = Counter(pair.scenario for pair in self.pairs.values())
        self._named = {label_key(p.scenario): p for p in self.pairs.values() if sizes[p.scenario] == 1}
        self._named |= {label_key(name): pair for name, pair in self.pairs.items()}

    def names(self, label: str) -> bool:
        """Whether a run's label is the name of a pair here."""
        return label_key(label) in self._named

    def find(
        self, label: str | None, prompt: str | None, in_model_inputs: Sequence[Wording]
    ) -> tuple[Pair | None, Wording | None]:
        """A run's pair, by its label or else by its wording, and the one wording that it was given."""
        held = _held(self.wordings, prompt or "") or in_model_inputs
        pair = self._named.get(label_key(label)) if label else None
        held = [wording for wording in held if pair and wording.pair == pair.pair] or held
        shown = held[0] if len({wording[:2] for wording in held}) == 1 else None
        if label is None and prompt is None and len(self.pairs) == 1:
            pair = next(iter(self.pairs.values()))
        return pair or (self.pairs[shown.pair] if shown else None), shown

    def _unchecked_notices(self) -> Iterator[Notice]:
        doubts = [
            f"{some([name])}: {pair.note}" for name, pair in self.pairs.items() if pair.check == "unchecked"
        ]
        if doubts:
            more = f"; and {len(doubts) - _MOST_DOUBTS} more" if doubts[_MOST_DOUBTS:] else ""
            yield Notice(
                "unchecked_pair",
                f"Could not check {'; '.join(doubts[:_MOST_DOUBTS])}{more}. "
                f"Where both wordings state one fact, put your name in a column `attested` of {self.file}.",
            )


def wordings_given(wordings: Sequence[Wording], steps: Sequence[Step]) -> tuple[Wording, ...] | None:
    """The wordings that a run's models were given first, or None where no model's input was recorded.

    A model's own turns are passed over, as it may restate the fact from the other side.
    """
    texts = dict.fromkeys(
        message.text
        for step in steps
        if step.kind == "model"
        for message in step.input_messages
        if message.role != "assistant"
    )
    if not any(texts):
        return None
    return next(filter(None, (_held(wordings, text) for text in texts)), ())


def plain(text: str) -> str:
    """Spreadsheets and editors change quotes, spaces and case."""
    return label_key(text).translate(_QUOTES).replace(" %", "%")


def _held(wordings: Sequence[Wording], text: str) -> tuple[Wording, ...]:
    text = plain(text)
    held = [wording for wording in wordings if stands_in(wording.text, text)]
    # One wording may be part of another, as where the other only adds a denial at its start.
    return tuple(one for one in held if not any(one.text != o.text and one.text in o.text for o in held))


def _fault(pair: Pair) -> str | None:
    try:
        doubt_about(pair.positive[0], pair.negative[0])
    except InvalidPairError as error:
        return str(error)
    return None
