"""Two texts with their changed parts marked: whole, or cut down to where they differ."""

import re
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from swaycheck_analyzers._report.text import printable

# A word, a stretch of white space, or one character. Chinese, Japanese and Korean go by character.
_TOKEN = re.compile(r"[^\W\u2e80-\ud7af]+(?:[.,]\d+)*|\s+|.")
_VISIBLE = str.maketrans({" ": "·", "\n": "↵", "\t": "→"})
_AROUND = 70  # characters on either side of a change
_LONGEST_CHANGE = 240
_MOST_CHANGES = 4
_LONGEST_UNFOLDED = 600  # characters that two runs share; runs.js has the same figures
_MOST_TOKENS = 2_000  # that are aligned, which takes quadratic time
_SHORTEST_MATCH = 4  # characters; a shorter one between two changes only breaks them up


class Stretch(NamedTuple):
    """A part of a prompt."""

    text: str
    is_changed: bool = False

    def folded(self) -> tuple[str, str, str]:
        """Return its start, the middle that a page may fold away, and its end. Words stay whole."""
        text = self.text
        if len(text) <= _LONGEST_UNFOLDED:
            return text, "", ""
        head, tail = (len(re.findall(r"(?s).{120}\S{0,40}", end)[0]) for end in (text[:160], text[:-161:-1]))
        return text[:head], text[head:-tail], text[-tail:]


def marked(before: str, after: str) -> tuple[list[Stretch], list[Stretch]]:
    """Return each prompt as stretches. A change of white space alone is made visible."""
    # Redacted whole, since half a secret would not be recognised.
    first, second = (
        _TOKEN.findall(printable(text.replace("\r", ""), keep_lines=True)) for text in (before, after)
    )
    parts = _aligned(first, second)
    sides: tuple[list[Stretch], list[Stretch]] = [], []
    for at, (one, other) in enumerate(parts[: 2 * _MOST_CHANGES + 1]):
        for side, text in zip(sides, (one, other), strict=True):
            if at % 2 == 0:
                side.append(Stretch(_cut(text, _AROUND * (at > 0), _AROUND * (at < len(parts) - 1))))
            else:
                shown = text.translate(_VISIBLE) if one.split() == other.split() else text
                side.append(Stretch(_cut(shown, _LONGEST_CHANGE // 2, _LONGEST_CHANGE // 2), is_changed=True))
    more = [Stretch(" (and more changes)")] * (len(parts) > 2 * _MOST_CHANGES + 1)
    old, new = ([one for one in side if one.text] + more for side in sides)
    return old, new


def marked_whole(before: str, after: str) -> tuple[list[Stretch], list[Stretch]]:
    """Return each of two printable texts as stretches, with nothing cut."""
    parts = _aligned(_TOKEN.findall(before), _TOKEN.findall(after))
    old, new = (
        [Stretch(part[side], at % 2 == 1) for at, part in enumerate(parts) if part[side]] for side in (0, 1)
    )
    return old, new


def in_brackets(stretches: list[Stretch]) -> str:
    """Return a prompt as plain text, with its changed parts «in brackets»."""
    return "".join(
        re.sub(r"\S(?:.*\S)?", r"«\g<0>»", text) if is_changed else text for text, is_changed in stretches
    )


def _aligned(first: list[str], second: list[str]) -> list[tuple[str, str]]:
    """Return both texts' parts. They are equal and unequal by turns, and begin and end with an equal one."""
    start = _alike(first, second)
    end = _alike(first[start:][::-1], second[start:][::-1])
    one, other = first[start : len(first) - end], second[start : len(second) - end]
    matcher = SequenceMatcher(None, one[:_MOST_TOKENS], other[:_MOST_TOKENS])
    parts, done = [("".join(first[:start]),) * 2], (0, 0)
    for left, right, size in matcher.get_matching_blocks():
        if len(same := "".join(one[left : left + size])) >= _SHORTEST_MATCH:
            parts += [("".join(one[done[0] : left]), "".join(other[done[1] : right])), (same, same)]
            done = left + size, right + size
    last = "".join(first[len(first) - end :])
    return [*parts, ("".join(one[done[0] :]), "".join(other[done[1] :])), (last, last)]


def _alike(first: list[str], second: list[str]) -> int:
    return sum(takewhile(bool, map(eq, first, second)))


def _cut(text: str, head: int, tail: int) -> str:
    """Return a text on one line, and only its ends if it is much longer than those."""
    text = re.sub(r"\s+", " ", text)
    if len(text) <= head + tail + _AROUND // 2:
        return text
    start, end = text[:head].rsplit(" ", 1)[0] or text[:head], text[len(text) - tail :].split(" ", 1)[-1]
    return f"{start}{' ' * bool(head)}…{' ' * bool(tail)}{end}"
