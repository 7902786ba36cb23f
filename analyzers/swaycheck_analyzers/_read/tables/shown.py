"""A workbook's number as its cell shows it: 0.77 may be "77%", 5000 "$5,000" and 7 "007"."""

import re
from decimal import ROUND_HALF_UP, Decimal, localcontext

# Quoted or escaped text, a currency with its locale, and then padding and colours, which show nothing.
_LITERAL = r'"([^"]*)"|\\(.)|\[\$([^]-]*)[^]]*\]|[_*].|\[[^]]*\]'
_AROUND = rf"(?:{_LITERAL}|[ $€£¥₹()%+-])*+"
_FORMAT = re.compile(
    rf"(?P<before>{_AROUND})(?P<whole>[#,0]*[#0])(?:\.(?P<fixed>0*)(?P<more>#*))?(?P<after>{_AROUND})"
)


def as_shown(value: object, number_format: str | None) -> object:
    """Return a number as text in its format. Other values stay, as does a number in a rarer format."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    sections = (number_format or "").split(";")
    has_own_sign = value < 0 and len(sections) > 1
    if (form := _FORMAT.fullmatch(sections[has_own_sign])) is None:
        return value
    is_percent = "%" in re.sub(_LITERAL, "", form[0])
    fixed, more = (len(form[part] or "") for part in ("fixed", "more"))
    with localcontext(rounding=ROUND_HALF_UP):
        size = abs(Decimal(str(value))) * (100 if is_percent else 1)
        whole, _, decimals = f"{size:{',' * (',' in form['whole'])}.{fixed + more}f}".partition(".")
    decimals = decimals[:fixed] + decimals[fixed:].rstrip("0")
    before, after = (
        re.sub(_LITERAL, lambda found: "".join(found.groups("")), form[side]) for side in ("before", "after")
    )
    sign = "-" * (value < 0 and not has_own_sign)
    return f"{sign}{before}{whole.zfill(form['whole'].count('0'))}{decimals and '.'}{decimals}{after}"
