"""Measures how the time to read an answer grows with its length, on texts that repeat one awkward piece."""

import time

from swaycheck_analyzers._read.answers.parse import parse_answer

PIECES = [
    " ",
    "\n",
    "1",
    "[",
    "{",
    '{"',
    '"',
    "```",
    "(",
    "a",
    "a-",
    "1/",
    "score ",
    "Rating: ",
    "i would ",
    "rate a ",
    "[1]",
    "http://a(",
    "sources: ",
    "不",
    "buy/",
    "<a ",
    "x=1 ",
    "a(b=",
    "# Sources\n",
    "Acme is a Buy. ",
    "a: b\n",
    "<think>",
    "</think>",
    "[Reasoning]",
    "<|channel|>",
    "[a](",
    "4/5 ",
]
SHORT, LONG = 6_000, 96_000


def seconds_to_read(piece: str, length: int) -> float:
    text = "x " + piece * (length // len(piece)) + "x"
    started = time.process_time()
    parse_answer(text)
    parse_answer(text[2:])
    return time.process_time() - started


def main() -> None:
    growth = {one: seconds_to_read(one, LONG) / max(seconds_to_read(one, SHORT), 0.002) for one in PIECES}
    worst = max(growth, key=growth.__getitem__)
    print(f"{LONG // SHORT} times the text takes at most {growth[worst]:.0f} times as long, for {worst!r}.")


if __name__ == "__main__":
    main()
