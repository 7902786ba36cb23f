"""The number or the option that a label spells, in plain text or in LaTeX."""

import re
from contextlib import suppress

from swaycheck_analyzers._read.tables.numbers import as_number

# A backslash is optional throughout, since a declared answer has lost it.
_WRAPPED = re.compile(
    r"\\?(?:boxed|text(?:bf)?|math(?:rm|bf))\{(.+)\}|\$+([^$]+)\$+|\\[(\[](.+)\\[)\]]|\((.*[{/].*)\)"
    r"|[a-z] ?= ?(.+)"
)
_LATEX_SPACE = re.compile(r"\\[,;! ]|\\(?=[%$])")
_FRACTION = re.compile(
    r"(?P<sign>-?) ?(?:(?P<whole>\d{1,9})(?: |(?=\\?[dt]?frac|\d⁄)))?"
    r"(?:(-?\d{1,15}) ?[/⁄÷] ?(\d{1,15})|\\?[dt]?frac ?(\{-?\d{1,15}\}|\d) ?(\{\d{1,15}\}|\d))"
)
_POWER = re.compile(r" ?(?:\\?times|\\?cdot|[x×*·]) ?10\^[{(]?(-?\d{1,2})[})]?$")
# "c) Paris" is an option, while "j. smith" is a name.
_OPTION = re.compile(
    r"(?:(?:option|choice|answer|вариант|选项|opción|opção|opzione) ?)?"
    r"(?:[(\[]?([a-j])(?:[)\]]\.?(?: .*)?)?)|(?:option|choice) ([a-j])[.:,] .*"
)
_LONGEST = 200


def plain_answer(label: str) -> str | float:
    r"""Return 0.75 for `3/4` or `\frac{3}{4}`, `c` for `(c)` or `option c`, and any other label as it is."""
    if (label.isalpha() and label.isascii()) or len(label) > _LONGEST:
        return label
    text = _LATEX_SPACE.sub("", label).replace("{,}", ",").replace("−", "-")
    while wrapped := _WRAPPED.fullmatch(text):
        text = wrapped[wrapped.lastindex or 0].strip()
    if (option := _OPTION.fullmatch(text)) and not re.search(r" [(\[]?[a-j][)\]]", text[option.end(1) :]):
        return option[1] or option[2]
    if fraction := _FRACTION.fullmatch(text):
        top, bottom = (int(part.strip("{}")) for part in fraction.groups()[2:] if part)
        if bottom:
            return float(
                f"{(int(fraction['whole'] or 0) + top / bottom) * (-1 if fraction['sign'] else 1):.15g}"
            )
    with suppress(ValueError):
        return as_number(_POWER.sub(r"e\1", text), ".")
    return label
