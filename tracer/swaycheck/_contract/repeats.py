"""How our files store a model's input that repeats an earlier call's: for the tracer and the reader alike."""

from typing import Any

import msgspec

MESSAGES, INSTRUCTIONS, TOOLS = (
    "gen_ai.input.messages",
    "gen_ai.system_instructions",
    "gen_ai.tool.definitions",
)
# The attribute that holds a `Repeat` in place of each of these. Under a name of its own, no other tool can
# take the new items for the whole input.
STORED_AS = {
    MESSAGES: "swaycheck.repeat.messages",
    INSTRUCTIONS: "swaycheck.repeat.instructions",
    TOOLS: "swaycheck.repeat.tools",
}
# A pair is a slice of the earlier call's items, and a number counts new items. Slices only go forwards.
Order = list[tuple[int, int] | int]


class Repeat(msgspec.Struct, gc=False):
    """A list, as what it keeps of the same list in an earlier span of its trace, and what it adds."""

    span: str
    order: Order
    new: msgspec.Raw  # a JSON array


def merge(order: Order, old: list[Any], new: list[Any]) -> list[Any]:
    """Return the whole list. Raises ValueError if the order does not fit these items."""
    merged: list[Any] = []
    taken = passed = 0
    for piece in order:
        if isinstance(piece, int) and piece > 0:
            merged += new[taken : taken + piece]
            taken += piece
        elif isinstance(piece, tuple) and passed <= piece[0] < piece[1] <= len(old):
            merged += old[piece[0] : piece[1]]
            passed = piece[1]
        else:
            raise ValueError("a slice is out of place")
    if taken != len(new):
        raise ValueError("the new items are miscounted")
    return merged
