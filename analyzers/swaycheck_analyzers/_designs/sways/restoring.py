"""Gives the marks in an answer, such as "B", the meaning that they had before the options were reordered."""

import re
from collections.abc import Collection, Iterable, Mapping

from msgspec.structs import replace

from swaycheck_analyzers._read.answers.parse import parse_answer
from swaycheck_analyzers._read.runs.record import NamedValue, Run

# In JSON a line break is written \n, and a mark may follow it.
_TOKEN = re.compile(
    r"(?:(?<=\\n)|(?<![\w$€£/\\])(?<!\w['’.,-]))[A-Ha-h1-9](?![\w%]|['’.,/-]\w)(?!(?<=\d):\d)|(?<=\b[A-H][,/])[A-H]\b"
    r"|\b[A-H](?=[,/][A-H]\b)"
)
_CHOICE_WORD = (
    "option|choice|cho[os]+e|chosen|answer|pick|select|decision|winner|best|better|prefer|recommend|verdict"
    "|letter|go with|boxed"
)
_CHOSEN = re.compile(rf"(?:(?:{_CHOICE_WORD})\w*(?: is| would be| number)?\W{{0,8}}|#)$", re.IGNORECASE)
_NAME = re.compile(r"(\w+)[\\\"'*]* ?[:=][\s\\\"'*(\[]*$")
_LETTER_VALUE = re.compile(r"[A-Ha-h][\\\"'*)\].]*\s*(?:[,;}]|$)", re.MULTILINE)
_NAMED_LETTER = re.compile(rf"[:=][\s\\\"'*(\[]*{_LETTER_VALUE.pattern}", re.MULTILINE)
_MEASURE = re.compile("score|rating|grade|confiden|certainty|stars", re.IGNORECASE)
# Words that follow an option's mark, but neither the article "a" nor a count.
_AFTER_A_MARK = (
    "is|isn|was|has|had|does|doesn|did|would|should|could|might|seems|looks|appears|makes|comes|gives|gets"
    "|goes|provides|requires|meets|carries|stands|because|since|as|and|or|with|over|if|than|vs|versus"
)
_GOES_ON = re.compile(rf" (?!(?:{_AFTER_A_MARK})(?![\w-]))[\w$\"']")
# These may follow a count, as in "2 offers", but not the article.
_VERB = re.compile(r" (?:wins|beats|fits|works|offers|sounds|remains|needs|costs|matches|leads)\b")
_REACH = 40  # characters before a mark that can say what it is


class _UnclearError(Exception):
    """A number or letter in the answer may or may not be an option's."""


def marks_in(text: str, marks: Collection[str]) -> list[re.Match[str]]:
    """Return the places where a text has one of these marks standing alone, and not as the article "a"."""
    wanted = {mark.lower() for mark in marks}
    return [one for one in _TOKEN.finditer(text) if one[0].lower() in wanted and not _is_article(one)]


def _is_article(found: re.Match[str]) -> bool:
    before = found.string[max(found.start() - _REACH, 0) : found.start()]
    opens_sentence = not re.search(r"[\w,] $", before) and not _CHOSEN.search(before)
    is_possible = found[0] == "a" or (found[0] == "A" and opens_sentence)
    rest = found.string, found.end()
    return is_possible and _GOES_ON.match(*rest) is not None and not _VERB.match(*rest)


def with_options_restored(run: Run, options: Mapping[str, str]) -> Run:
    """Return the run as if its options had not been reordered. Call it before declared fields are read.

    An answer is unread if it has a number or letter that may or may not be an option's.
    """
    if not options:
        return run
    run = replace(
        run,
        arguments=run.arguments and _arguments(run.arguments, options),
        argument_groups=tuple(_arguments(group, options) for group in run.argument_groups),
    )
    if (answer := (run.calls and run.calls.answer) or run.text) is None:
        return run
    try:
        restored = _restored(answer, options)
    except _UnclearError:
        unread = replace(
            run, score=None, recommendation=None, confidence=None, other_fields=(), long_fields=()
        )
        return replace(unread, answer_state="ambiguous", calls=run.calls and replace(run.calls, answer=None))
    before, after = parse_answer(answer), parse_answer(restored)
    return replace(
        run,
        score=(after if run.score == before.score else run).score,
        recommendation=(after if run.recommendation == before.recommendation else run).recommendation,
        other_fields=after.other_fields,
        long_fields=after.long_fields,
        calls=run.calls and replace(run.calls, answer=restored),
    )


def _restored(text: str, options: Mapping[str, str]) -> str:
    old = {new.lower(): mark.lower() for new, mark in options.items()}
    characters = list(text)
    for found in marks_in(text, options):
        if _is_a_choice(found):
            mark = old[found[0].lower()]
            characters[found.start()] = mark.upper() if found[0].isupper() else mark
    return "".join(characters)


def _is_a_choice(found: re.Match[str]) -> bool:
    text = found.string
    before = text[max(found.start() - _REACH, 0) : found.start()]
    name = _NAME.search(before)
    if name and _MEASURE.search(name[1]):
        return False
    if _CHOSEN.search(before):
        return True
    if found[0].isalpha():
        if name and _LETTER_VALUE.match(text, found.start()) and len(_NAMED_LETTER.findall(text)) > 1:
            raise _UnclearError  # a priority, or a second choice
        return True
    if name and text.count(":") + text.count("=") > 1:
        raise _UnclearError
    # What is left is a choice unless it counts something, as in "2 days", or numbers the lines of a list.
    is_listing = len(re.findall(r"(?m)^\d[.)] ", text)) > 1 and re.search(r"(?:^|\n)$", before)
    return not (_GOES_ON.match(text, found.end()) or _MEASURE.search(before[-16:]) or is_listing)


def _arguments(values: Iterable[NamedValue], options: Mapping[str, str]) -> tuple[NamedValue, ...]:
    """Return tools' arguments with marks restored. A number is a mark only under a name that says so."""
    old: dict[float | str, float | str] = {new.lower(): mark.lower() for new, mark in options.items()}
    numbers: dict[float | str, float | str] = {float(n): float(m) for n, m in options.items() if n.isdigit()}
    return tuple(
        (name, (old | numbers if re.search(_CHOICE_WORD, name.lower()) else old).get(value, value))
        for name, value in values
    )
