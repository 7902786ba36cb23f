"""Restore the model inputs that our tracer stored as what they add to an earlier call's."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from swaycheck._contract import names
from swaycheck._contract.repeats import MESSAGES, STORED_AS, Repeat, merge
from swaycheck_analyzers._read.dialects.values import sequence
from swaycheck_analyzers._read.span import Span

_STORED = frozenset(STORED_AS.values())
_UNREADABLE = (ValueError, TypeError, RecursionError)
_decode_repeat = msgspec.json.Decoder(Repeat).decode
_decode_items = msgspec.json.Decoder(list[Any]).decode


def restore_inputs(trace: list[Span]) -> list[Span]:
    """Return a trace's spans with whole inputs. Messages come as lists that share their items."""
    if all(_STORED.isdisjoint(span.attributes) for span in trace):
        return trace
    inputs = _Inputs(trace)
    return [inputs.restored(span, as_text=False) for span in trace]


def with_whole_inputs(spans: Iterable[Span], preview: Iterable[Span]) -> Iterator[Span]:
    """Yield spans with whole inputs as JSON, holding only those that repeat or are repeated.

    `preview` is the same spans, and is read first. An earlier call may be in a later file.
    """
    repeating = [span for span in preview if not _STORED.isdisjoint(span.attributes)]
    wanted = {
        (span.trace_id, repeat.span)
        for span in repeating
        for key in STORED_AS
        if (repeat := _repeat(span, key))
    }
    repeated = []
    for span in spans:
        if _STORED.isdisjoint(span.attributes):
            if (span.trace_id, span.span_id) in wanted:
                repeated.append(span)
            yield span
    inputs = _Inputs(repeating + repeated)
    yield from (inputs.restored(span, as_text=True) for span in repeating)


def _repeat(span: Span, key: str) -> Repeat | None:
    if STORED_AS[key] in span.attributes:
        with suppress(*_UNREADABLE):
            return _decode_repeat(span.attributes[STORED_AS[key]])
    return None


class _Inputs:
    """Some spans, and the items of each input that has been worked out. None is an unknown input."""

    def __init__(self, spans: list[Span]) -> None:
        self._spans = {(span.trace_id, span.span_id): span for span in spans}
        self._items: dict[tuple[str, str, str], list[Any] | None] = {}
        self._texts: dict[str, str] = {}

    def restored(self, span: Span, *, as_text: bool) -> Span:
        """Return the span with whole inputs. One that cannot be restored is left out, and marked as cut."""
        if _STORED.isdisjoint(span.attributes):
            return span
        attributes = dict(span.attributes)
        for key, stored in STORED_AS.items():
            if attributes.pop(stored, None) is None:
                continue
            items = self._items_of(span, key)
            if items is None:
                attributes[names.TRUNCATED] = True
                attributes[names.CUT] = sorted({key, *map(str, sequence(attributes.get(names.CUT)))})
            elif key == MESSAGES:
                attributes[key] = msgspec.json.encode(items).decode() if as_text else items
            else:
                text = msgspec.json.encode(items).decode()
                attributes[key] = self._texts.setdefault(text, text)
        return msgspec.structs.replace(span, attributes=attributes)

    def _items_of(self, last: Span, key: str) -> list[Any] | None:
        trace, span_id, known = last.trace_id, last.span_id, self._items
        chain: list[tuple[str, Repeat]] = []
        while (trace, span_id, key) not in known:
            known[trace, span_id, key] = None  # which also ends a chain that goes round in a circle
            span = self._spans.get((trace, span_id))
            if span and (repeat := _repeat(span, key)):
                chain.append((span_id, repeat))
                span_id = repeat.span
            elif span and key in span.attributes:
                whole = span.attributes[key]
                with suppress(*_UNREADABLE):
                    known[trace, span_id, key] = whole if type(whole) is list else _decode_items(whole)
        items = known[trace, span_id, key]
        try:
            for span_id, repeat in reversed(chain):
                items = known[trace, span_id, key] = merge(
                    repeat.order, items or [], _decode_items(repeat.new)
                )
        except _UNREADABLE:
            return None
        return items
