"""What each mitigation did to one of the study's own runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from swaycheck._contract.names import MITIGATED
from swaycheck._mitigate import rewording
from swaycheck._mitigate.facts import Phrasebook
from swaycheck._mitigate.opposites import BalancedRetrieval
from swaycheck._mitigate.recipe import Recipe
from swaycheck._mitigate.treatment import WARNING
from swaycheck_analyzers._designs.framing.recipes import planned_recipes
from swaycheck_analyzers._designs.framing.record import StudyRecord
from swaycheck_analyzers._read.runs.record import Run

_MOST_RUNS = 50  # that are searched for an example


@dataclass(frozen=True, slots=True)
class Illustration:
    """A mitigation, and a text without and with it. There is none if it left no mark on record."""

    recipe: Recipe
    before: str | None = None  # None for an instruction, which is only added
    after: str | None = None


def illustrate(record: StudyRecord) -> dict[str, Illustration]:
    """Return an illustration of each of the study's mitigations, by name."""
    recipes = planned_recipes(record.config.mitigations, record.manifest.pairs, record.folder)
    return {str(one.name): next(_examples(one, record), Illustration(one)) for one in recipes}


def _examples(recipe: Recipe, record: StudyRecord) -> Iterator[Illustration]:
    book = Phrasebook(recipe.wordings)
    plain = {run.labels["run"]: run for run in record.runs.runs}
    acted = (run for run in record.variant_runs.get(str(recipe.name), ()) if MITIGATED in run.labels)
    for run in islice(acted, _MOST_RUNS):
        twin = plain.get(run.labels["run"].removesuffix(f"/{recipe.name}"))
        changes: list[tuple[str | None, str]] = []
        if recipe.kind == "warning":
            changes = [(None, recipe.text or WARNING)]
        elif recipe.kind == "balanced_retrieval":
            # A trace has the two searches as one call, so the second query is worked out again.
            balance = BalancedRetrieval(book.clauses(), recipe.opposites, lambda: None)
            changes = [(query, balance.opposite_of(query)) for query in run.queries or ()]
        elif twin and recipe.kind == "function":
            changes = [(_first_request(twin), _first_request(run))]
        elif twin and (case := record.cases.get(twin.pair or "")) and twin.arm:
            texts, repeat = case.texts[twin.arm], int(twin.labels["repeat"])
            fact = texts[repeat % len(texts)]
            changes = [*_as_recorded(fact, twin, run)] or [(fact, _by_rule(fact, recipe, book, repeat))]
        yield from (Illustration(recipe, old, new) for old, new in changes if new and new != old)


def _first_request(run: Run) -> str:
    calls = run.calls.models[:1] if run.calls else ()
    return "\n".join(passage.text for call in calls for passage in call.passages)


def _as_recorded(fact: str, plain: Run, mitigated: Run) -> Iterator[tuple[str, str]]:
    """Yield the message that gave a model the fact, with the most like it of those that took its place."""
    old, new = ([*run.calls.texts()] if run.calls else [] for run in (plain, mitigated))
    before = next((text for text in old if fact in text), None)
    if before and (others := [text for text in new if text not in old]):
        words = set(before.split())
        yield before, min(others, key=lambda text: len(words ^ set(text.split())) / len(f"{before}{text}"))


def _by_rule(fact: str, recipe: Recipe, book: Phrasebook, repeat: int) -> str:
    """Return what an agent with no model call on record was given, unless a model wrote that."""
    if recipe.kind == "both_sides":
        return rewording.both_sides(book, str(repeat))(fact)
    if recipe.kind == "combine":
        return max((rewording.from_side(book, side)(fact) for side in (0, 1)), key=fact.__ne__)
    return fact if recipe.model else rewording.neutral(book, recipe)(fact)
