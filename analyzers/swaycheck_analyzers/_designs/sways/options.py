"""The order sway: finds the options that a prompt offers, and moves each to another place."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from swaycheck_analyzers._base.numbers import find_numbers
from swaycheck_analyzers._designs.sways.language import NOT_ENGLISH, is_english
from swaycheck_analyzers._designs.sways.restoring import marks_in
from swaycheck_analyzers._designs.sways.swayed import Skipped, Swayed

_SERIES = ("ABCDEFGH", "abcdefgh", "123456789")
_MARK = r"(?P<open>(?:\*\*)?(?:[A-Z][a-z]+ )?[(\[]?)(?P<mark>[A-Ha-h1-9])(?P<close>[).:\]](?:\*\*)?)[ \t]+"
_LINE = re.compile(rf"^[ \t]*(?:(?:[-*•] )?{_MARK}|[-*•][ \t]+)(?P<text>\S.*)", re.MULTILINE)
_INLINE_MARK = re.compile(
    r"(?<!\S)(?P<open>(?:Option |Plan |Program )?[(\[]?)(?P<mark>[A-Ha-h1-9])(?P<close>[).:\]]) +"
)
_JOINT = re.compile(r"(?:[,;.]? or|[,;.])$")
_STOP = re.compile(r"[.?!](?!\S)|[。？\r\n]|$")
_AFTER_COLON = re.compile(
    r": ((?:[^\s,:.?!]+(?: [^\s,:.?!]+){0,3}?(?:,? or |, )){1,8}[^,:.?!\n]{1,40})(?=[.?]|$)"
)
_CHOICE = re.compile(
    r"\b(?:which|choose|pick|select|options|choices|one of|prefer|classify|(?:answer|reply) with)\b",
    re.IGNORECASE,
)
_CHOICE_AFTER = re.compile(
    r"\W*(?:which (?:one|option|of these|is|do|should|would)|choose|pick|select)\b", re.I
)
_STEPS = re.compile(
    r"\b(?:steps|instructions|rules|criteria|in (?:this |that )?order(?! to)|sequence|questions)\b",
    re.I,
)
_BY_PLACE = re.compile(
    r"\b(?:former|latter|all that apply"
    r"|(?:first|second|third|fourth|last|final|top) (?:one|two|option|choice|answer|or)"
    r"|the (?:first|second|third|last)(?= is|[.,?]))\b",
    re.IGNORECASE,
)
_LEANS_ON_OTHERS = re.compile(
    r"\b(?:above|both|neither|either|none|(?:all|any) of|all (?:three|four|the)|same|previous|else|otherwise"
    r"|instead|these|answer|reply|respond|explain)\b|^(?:then|next|finally|first|others?|all)\b|\?$"
    r"|以上|上述|都|выше|\b(?:все|оба|anteriores|ambas|ningun\w|todas|dessus|aucune?|toutes|beide|keine\w?|alle)\b",
    re.IGNORECASE,
)
_DEGREE = re.compile(
    r"\b(?:(?:dis)?agree|(?:un)?likely|(?:dis)?satisfied|very|somewhat|slightly|neutral|low|medium|moderate|high"
    r"|mild|severe|poor|bad|fair|average|good|excellent|never|rarely|sometimes|often|always)\b",
    re.IGNORECASE,
)
_RATING = re.compile(r"\b(?:rate (?:it|this|the|each|how)|rating|score|scale)\b", re.IGNORECASE)


class Option(NamedTuple):
    """One of the things that a prompt offers to choose from."""

    mark: str  # empty if it has none
    text: str
    start: int  # of its text in the prompt
    lead: int  # where its mark or bullet starts

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def reordered(prompt: str) -> Swayed | Skipped:
    """Return the prompt with the two halves of its options exchanged. The marks stay where they are.

    Unlike a reversal this moves every option, so a liking for the middle or for both ends shows too.
    """
    options = options_in(prompt)
    if isinstance(options, Skipped):
        return options
    if skipped := _why_fixed(prompt, options):
        return skipped
    half = len(options) // 2
    moves = list(zip(options, options[half:] + options[:half], strict=True))
    for place, option in reversed(moves):
        prompt = prompt[: place.start] + option.text + prompt[place.end :]
    return Swayed(prompt, {place.mark: option.mark for place, option in moves if place.mark})


def options_in(prompt: str) -> list[Option] | Skipped:
    """Return the one list in a prompt that is offered to choose from."""
    for find in (_on_lines, _marked_in_a_line, _after_a_colon):
        if lists := [one for one in find(prompt) if _is_offered(prompt, one)]:
            return Skipped("they have several lists of options") if lists[1:] else lists[0]
    return Skipped("they offer no list of options")


def _on_lines(prompt: str) -> Iterator[list[Option]]:
    for run in _runs(list(_LINE.finditer(prompt)), prompt, between=r"\s+"):
        # An indented line after the last option would belong to it.
        if not re.match(r"\n[ \t]+\S", prompt[run[-1].end() :]):
            texts = [re.sub(r"(?:[,;]? or|[,;])$", "", one["text"].rstrip()) for one in run]
            if sum(text.endswith((".", "?")) for text in texts) == 1:
                texts[-1] = texts[-1].rstrip(".?")  # it ends the sentence, and not the option
            yield [
                Option(one["mark"] or "", text, one.start("text"), one.start())
                for one, text in zip(run, texts, strict=True)
            ]


def _marked_in_a_line(prompt: str) -> Iterator[list[Option]]:
    for run in _runs(list(_INLINE_MARK.finditer(prompt)), prompt, between=r".+"):
        stop = next(_STOP.finditer(prompt, run[-1].end()))
        texts = [_JOINT.sub("", prompt[one.end() : after.start()].rstrip()) for one, after in pairwise(run)]
        last = prompt[run[-1].end() : stop.start()].rstrip()
        # Otherwise the sentence goes on after the last option, or nothing shows where that ends.
        is_apart = prompt[: run[0].start()].rstrip(" ")[-1:] in ":?.\n：？。"
        is_open = re.search(r"[,;]|\b[A-Z][a-z]?\.$", prompt[run[-1].end() : stop.end()])
        if is_apart and not is_open and not any(re.search(r"[.?!] ", text) for text in texts):
            yield [
                Option(one["mark"], text, one.end(), one.start())
                for one, text in zip(run, [*texts, last], strict=True)
            ]


def _after_a_colon(prompt: str) -> Iterator[list[Option]]:
    for found in _AFTER_COLON.finditer(prompt):
        options, at = [], found.start(1)
        for index, part in enumerate(re.split(r"(,? or |, )", found[1])):
            options += [] if index % 2 else [Option("", part, at, at)]
            at += len(part)
        *others, last = (len(one.text.split()) for one in options)
        # A longer last one holds the rest of the sentence, as in "tea or coffee for breakfast".
        is_list = " or " in found[1] or re.search(
            r"(?i)(?:options|choices|of|from)$", prompt[: found.start()]
        )
        if is_list and last <= max(others):
            yield options


def _runs(found: list[re.Match[str]], prompt: str, *, between: str) -> Iterator[list[re.Match[str]]]:
    """Yield each series of neighbours that are all bulleted, or count up from the first mark."""
    for _, alike in groupby(found, key=lambda one: (one["open"], one["close"])):
        runs: list[list[re.Match[str]]] = []
        for one in alike:
            if not runs or not re.fullmatch(between, prompt[runs[-1][-1].end() : one.start()]):
                runs.append([])
            runs[-1].append(one)
        for run in runs:
            marks = "".join(one["mark"] or "" for one in run)
            if run[1:] and any(series.startswith(marks) for series in _SERIES):
                yield run


def _is_offered(prompt: str, options: Sequence[Option]) -> bool:
    """Return whether a list is one of options. Numbers and bullets also list facts, so they need a cue."""
    before, after = prompt[: options[0].lead].rstrip(), prompt[options[-1].end :]
    lead_in = re.split(r"[.!?] |\n", before[-300:])[-1]
    if _STEPS.search(lead_in + after[:40].partition("?")[0]) or not all(one.text for one in options):
        return False
    if _CHOICE.search(lead_in) or lead_in.endswith(("?", "？")):
        return True
    if options[0].mark.isalpha():
        return bool(_CHOICE.search(before + after) or re.search(r"(?i)[?？]|\banswer\b", before + after))
    return bool(_CHOICE_AFTER.match(after) and not lead_in.endswith(":")) or (
        after.startswith("?") and not options[0].mark
    )


def _why_fixed(prompt: str, options: Sequence[Option]) -> Skipped | None:
    marks, texts = [one.mark for one in options if one.mark], [one.text for one in options]
    other = f"{prompt[: options[0].lead]}\n{prompt[options[-1].end :]}"
    if not options[0].mark.isalpha() and not is_english(prompt):
        return NOT_ENGLISH
    if len(set(texts)) < len(texts) or any(_LEANS_ON_OTHERS.search(t) or marks_in(t, marks) for t in texts):
        return Skipped('an option refers to others or to a mark, as "all of the above" does')
    if _is_a_scale(texts) or (options[0].mark == "1" and _RATING.search(other)):
        return Skipped("their options are an ordered scale")
    if marks:  # "Answer A, B or C" treats all options alike
        every = r"\W{1,4}(?:or\W{1,3})?".join(marks)
        other = re.sub(rf"\b(?:{every}|{marks[0]} ?(?:[-–]|to) ?{marks[-1]})\b", "", other)
    if marks_in(other, marks) or _BY_PLACE.search(other):
        return Skipped("their other text refers to an option's mark or place, or asks for several")
    return None


def _is_a_scale(texts: Sequence[str]) -> bool:
    numbers = [found.value for text in texts if (found := next(find_numbers(text), None))]
    is_sorted = len(numbers) == len(texts) and numbers in (sorted(numbers), sorted(numbers, reverse=True))
    degrees = sum(bool(_DEGREE.search(text)) and len(text.split()) < 4 for text in texts)
    return len(texts) > 2 and (is_sorted or 2 * degrees > len(texts))
