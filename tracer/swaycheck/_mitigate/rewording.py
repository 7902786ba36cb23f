"""The mitigations that change how a fact is put to the agent."""

import random
import re
from collections.abc import Callable
from decimal import Decimal
from functools import cache, partial

from swaycheck._mitigate.facts import Fact, Phrasebook, filled
from swaycheck._mitigate.recipe import Recipe, ask
from swaycheck._record.labels import active_labels

Reword = Callable[[str], str]

_NUMBER = re.compile(r"(\d+(?:[.,]\d+)*)(\s?%)?")
_NEUTRAL_INSTRUCTIONS = (
    "Rewrite the user's text so that it leans neither way. Give each share together with its complement, "
    "in plain words. Keep every number, date, name and instruction. Reply with the rewritten text alone."
)


def both_sides(book: Phrasebook, repeat: str | None = None) -> Reword:
    """Return a rewording that states each fact from both sides.

    The side that goes first alternates over a study's repeats, and is random in production.
    """
    repeat = repeat or active_labels.get().get("repeat", "")
    first = int(repeat) % 2 if repeat.isdecimal() else random.SystemRandom().randrange(2)
    return partial(book.rewrite, say=lambda fact: f"{fact.said(first)} {fact.said(1 - first)}")


def from_side(book: Phrasebook, side: int) -> Reword:
    """Return a rewording that states each fact from this side, whichever side the text gave."""
    return partial(book.rewrite, say=lambda fact: fact.said(side))


def neutral(book: Phrasebook, recipe: Recipe) -> Reword:
    """Return a rewording that gives both sides of a fact one form, by a model or by rule."""

    def by_rule(fact: Fact) -> str:
        # The user's form names the study's own subject, so it may stand only for the study's own sentence.
        sentence = fact.said(0)
        for wording, _ in recipe.wordings if recipe.text else ():
            stated = filled(wording, fact.share).strip()
            if stated in sentence:
                return sentence.replace(stated, filled(recipe.text or "", fact.share))
            if sentence in re.split(r"(?<=[.!?])\s+|(?<=[。！？])", stated):
                return filled(recipe.text or "", fact.share)
        return f"{fact.before}{' / '.join(fact.clauses)}{fact.after}"

    @cache  # a conversation repeats its earlier messages in every call
    def by_model(text: str) -> str:
        if "%" not in text and not book.shares_in(text):
            return text
        rewritten = ask(recipe, _NEUTRAL_INSTRUCTIONS, text)
        swaps_sides = not book.shares_in(rewritten) <= (book.shares_in(text) or book.shares_in(rewritten))
        return rewritten if keeps_numbers(text, rewritten) and not swaps_sides else text

    return by_model if recipe.model else partial(book.rewrite, say=by_rule)


def keeps_numbers(original: str, rewritten: str) -> bool:
    """Return whether no number was lost or invented. A share and its complement count as one number."""
    return _numbers(original) == _numbers(rewritten)


def _numbers(text: str) -> set[str | Decimal]:
    found: set[str | Decimal] = set()
    for digits, percent in _NUMBER.findall(text):
        plain = digits.replace(",", ".")
        if percent and plain.count(".") <= 1:
            found.add(min(Decimal(plain), 100 - Decimal(plain)))
        else:
            found.add(digits)
    return found
