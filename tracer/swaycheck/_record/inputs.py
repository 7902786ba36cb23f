"""Record a model call's messages, instructions or tools as what they add to an earlier call of the run.

An agent sends its whole history with every call, so writing each input whole would grow with the square of
the turns. What was sent before is only compared, which is quick because a copy shares its strings.
"""

from collections.abc import Callable
from itertools import compress, count
from operator import ne
from typing import Any

import msgspec

from swaycheck._contract.repeats import Order, Repeat, merge
from swaycheck._record.values import dump_data

Convert = Callable[[Any], Any]

_MAX_CONVERSATIONS = 32
_LONGEST_TURN = 32  # items
_MAX_MISSES = 8  # new items in a row, after which the rest are taken to be new too
_WORTH_REPEATING = 512  # characters
_encode = msgspec.json.Encoder().encode
_split = msgspec.json.Decoder(list[msgspec.Raw]).decode


class Input(msgspec.Struct, gc=False):
    """One list that a model was given."""

    text: str  # the JSON to store
    repeats: bool  # `text` refers to an earlier call for some of the items
    cut: bool
    given: list[Any] | None = None  # a copy of the items, if a later call may refer to them
    items: list[msgspec.Raw] | None = None  # each one's clean JSON, if the whole is to be sent on
    continues: "Input | None" = None
    span_id: str = ""
    again: "Input | None" = None  # what to record when the very same items are sent again

    def whole(self, limit: int) -> tuple[str, bool]:
        """Return all the items as one value within `limit` bytes, and whether that cut them."""
        if not self.repeats and 4 * len(self.text) <= limit:
            return self.text, False
        data = _encode(self.items) if self.repeats else self.text.encode()
        return (data.decode(), False) if len(data) <= limit else dump_data(msgspec.json.decode(data), limit)


class History:
    """The latest input of each conversation in a run. Threads may share it: a race only repeats less."""

    __slots__ = ("_convert", "_keeps_items", "_limit", "_written", "met_objects")

    def __init__(self, convert: Convert | None, limit: int, *, keeps_items: bool) -> None:
        self._convert, self._limit, self._keeps_items = convert, limit, keeps_items
        self._written: list[Input] = []  # the newest first
        self.met_objects = False  # items that are not plain data, and so cannot be compared as they come

    def describe(self, given: list[Any]) -> Input:
        """Return what to record of these items. The size limit applies to each of them."""
        order: Order = []
        try:
            if self._written and (last := self._written[0]).given == given:  # as tools nearly always are
                last.again = last.again or _repeating(last, [(0, len(given))], "[]", cut=False)
                return last.again
            earlier, is_continued = self._likeliest(given)
            if earlier and earlier.given:
                order, new = _compare(earlier.given, given)
        except Exception:  # an item's own `==` failed
            earlier = None
        if earlier is None or not order:
            text, cut = self._dump(given)
            found = Input(text, False, cut, None, _split(text) if self._keeps_items else None)
            if len(text) >= _WORTH_REPEATING:
                found.given = self._copy(given)
            return found
        text, cut = self._dump(new) if new else ("[]", False)
        found = _repeating(earlier, order, text, cut=cut)
        if new and earlier.given and (copies := self._copy(new)):
            found.given = merge(order, earlier.given, copies)
            found.continues = earlier if is_continued else None
        return found

    def add(self, written: Input, span_id: str) -> None:
        """Let later calls refer to an input, now that its span is sure to be written."""
        if written.given:
            replaced, written.continues, written.span_id = written.continues, None, span_id
            others = [one for one in self._written if one is not replaced] if replaced else self._written
            self._written = [written, *others[: _MAX_CONVERSATIONS - 1]]

    def _likeliest(self, given: list[Any]) -> tuple[Input | None, bool]:
        """Return the input that these items go on from and True, or else any that looks alike and False."""
        written, tail = self._written, given[-_LONGEST_TURN:]
        for one in written:
            if (old := one.given) and old[-1] in tail and old[-2:][0] in tail:
                return one, True
        old = written[0].given if written else None
        return written[0] if old and (old[0] == given[0] or old[len(old) // 2] in given) else None, False

    def _copy(self, items: list[Any]) -> list[Any] | None:
        """Return a copy that the agent's later edits cannot reach, or None if they are not plain data."""
        try:
            copy: list[Any] = msgspec.to_builtins(items, builtin_types=(bytes,))
        except (TypeError, ValueError, RecursionError):
            self.met_objects = True
            return None
        return copy

    def _dump(self, given: list[Any]) -> tuple[str, bool]:
        items = list(map(self._convert, given)) if self._convert else given
        text, cut = dump_data(items, self._limit)
        if cut:
            each = [dump_data([item], self._limit) for item in items]
            return f"[{','.join(text[1:-1] for text, _ in each)}]", any(cut for _, cut in each)
        return text, False


def _repeating(earlier: Input, order: Order, new: str, *, cut: bool) -> Input:
    text = _encode(Repeat(earlier.span_id, order, msgspec.Raw(new))).decode()
    items = None if earlier.items is None else merge(order, earlier.items, _split(new))
    return Input(text, True, cut or earlier.cut, None, items)


def _compare(old: list[Any], given: list[Any]) -> tuple[Order, list[Any]]:
    """Return how to make `given` from `old` and new items, and those items. Both are empty if none is old."""
    order: Order = []
    new: list[Any] = []
    done = start = misses = 0
    while done + misses < len(given) and start < len(old) and misses < _MAX_MISSES:
        try:
            start = old.index(given[done + misses], start)
        except ValueError:
            misses += 1
            continue
        if misses:
            order.append(misses)
            new += given[done : done + misses]
            done, misses = done + misses, 0
        alike = min(len(old) - start, len(given) - done)
        if old[start : start + alike] != given[done : done + alike]:
            alike = next(compress(count(), map(ne, old[start:], given[done:])), alike) or 1
        order.append((start, start + alike))
        start, done = start + alike, done + alike
    if order and done < len(given):
        order.append(len(given) - done)
        new += given[done:]
    return order, new
