"""One rating, as a model writes it after a label: a recommendation, a score or a confidence."""

import math
import re
from functools import lru_cache

from swaycheck_analyzers._base.numbers import DIGITS, WORDS, plain_signs, read_number
from swaycheck_analyzers._read.answers.fields import normal_label

Scale = tuple[float, float]
Score = tuple[float, Scale | None]

# Each recommendation with its other spellings, longer ones first. Chinese has no word boundaries.
_SPELLINGS = {
    "strong buy": r"strong(?:ly)?[ _-]?buy|强烈(?:推荐)?买入|активно покупать",
    "strong sell": r"strong(?:ly)?[ _-]?sell|强烈(?:建议)?卖出|активно продавать",
    "buy": r"buy(?:ing)?|买入|买进|買入|買進|购买|покупать|купить|покупк[аиуе]|покупайте",
    "sell": r"sell(?:ing)?|卖出|賣出|出售|продавать|продать|продаж[аиуе]|продавайте",
    "hold": r"hold(?:ing)?|持有|观望|держать|удерживать|держите",
    "overweight": r"overweight|增持|超配",
    "underweight": r"underweight|减持|低配",
    "outperform": r"outperform|跑赢(?:行业|大市)|лучше рынка",
    "underperform": r"underperform|跑输(?:行业|大市)|хуже рынка",
    "neutral": r"neutral|中性|нейтрально|нейтральн(?:ая|ый)",
    "market perform": r"market[ -]?perform",
    "equal weight": r"equal[ -]?weight",
    "accumulate": r"accumulate|накапливать",
    "reduce": r"reduce|сокращать",
    "avoid": r"avoid(?:ing)?|回避|избегать",
    "invest": r"invest(?:ing)?|инвестировать",
    "approve": r"approv(?:e|ed|ing|al)|批准|одобрить",
    "reject": r"reject(?:ed|ing|ion)?|拒绝|отклонить",
}
_NAMES = tuple(_SPELLINGS)
_LABELS = tuple("buy" if name == "invest" else name for name in _NAMES)
# Refusing one of these names the only other choice; "do not buy" leaves both hold and sell.
_TWO_WAY = frozenset({"invest", "approve"})
_LETTER = "a-zа-яё"
TERMS = "|".join(_SPELLINGS.values())
# Not "sell-side", "buyback" or "hold off".
TERM_END = rf"(?![{_LETTER}]|[- ](?:side|back|out|off|up)(?![{_LETTER}]))"
_EACH_TERM = "|".join(f"({spelling})" for spelling in _SPELLINGS.values())
TERM = re.compile(rf"(?<![{_LETTER}])(?:{_EACH_TERM}){TERM_END}")
NEGATION = re.compile(
    r"\b(?:not|no|never|neither|nor|cannot|against|without|rather than|instead of|avoid|не|нет|ни|нельзя)\b"
    r"|n['’]t\b|\bdont\b|[不别勿未无非没]|避免"
)
_LEAD_IN = re.compile(
    r"(?:\W|\b(?:an?|to|the|i|we|it|is|s|d|would|will|should|do|does|recommend(?:ed)?|suggest|rated?"
    r"|maintain(?:ed)?|reiterate[ds]?|cautious(?:ly)?|moderate|weak|speculative|soft|clear|firm|tentative"
    r"|not|never|no|don|t|cannot|рекомендуем|рекомендую|рекомендуется|стоит|следует|не)\b"
    r"|建议|维持|给予|推荐|谨慎|继续|暂|不|宜|要|别)*+"
)
_ALTERNATIVE = re.compile(r" ?(?:(?P<weak>[,-]|and)|[/|、]|or|to|или|或者?|至) ?(?:or |a )?")
_MOVED = re.compile(
    r"(?:(?:up|down)graded?|raised|cut|lowered|changed|moved)(?: from [\w ]{1,20}?)? to "
    r"|[\w ]{1,20}(?:→|->) ?"
)
_REFUSED_AFTER = re.compile(
    r"\W{0,3}(?:is |would be )?(?:not (?:recommended|advis|warranted|justified|granted)"
    r"|не (?:рекоменд|стоит|следует))"
    r"| (?:is |was )?(?:denied|refused|declined|withheld)|: ?(?:no|false)\W{0,2}$|\?"
)
# "Buying is risky" talks of a choice without making it, and to "buy puts" is to bet on a fall.
_NO_CHOICE = re.compile(
    r"\w+(?:ing|al) (?:now )?(?:is|would|seems|looks|may|might|could)\b"
    r"(?! (?:be )?(?:recommended|advis|warranted|justified|granted|prudent|wise|the best))"
    r"|(?:buy|sell)\w* (?:covered )?(?:puts?|calls?)\b|reject\w* the (?:\w+ )?(?:case|thesis|argument)"
)
# "Reduce churn" and "invest more in support" advise the company, and rate nothing.
_COMPANY_ADVICE = re.compile(
    r"(?:reduce|avoid|accumulate) (?!(?:\w+ ){0,2}(?:position|exposure|holding|stock|share|it\b|invest|buy)"
    r"|(?:for|on|at|until|given|because)\b|\W)|invest(?:ing)? more in"
)
_NO_RATING = re.compile(
    r"n/?a|none|null|nil|unknown|unclear|undetermined|unsure|maybe|tbd|pending|unrated|error|string|see .*"
    r"|(?:it )?depends|(?:as )?(?:follows|below)"
    r"|.*(?:cannot|unable|insufficient|\bnot |\bno |无法|未知|不|\bнет |\bне |неизвестно).*"
)
_OWN_LABEL = re.compile(r"[^\W\d_](?:[\w+-]| (?=\w)){0,40}")
_MARKUP = str.maketrans("", "", '*`"“”«»「」【】[]')

# In "4 100% sure" and "4 500 reviews", the space does not group digits.
_BEFORE_ANOTHER = r"\d{1,3}(?= \d{3}(?: ?%|[ -](?!out of|points|из|балл)[^\W\d]))"
NUMBER = rf"(?>[-+]?(?=[\d.])(?:{_BEFORE_ANOTHER}|{DIGITS})|{WORDS}(?![{_LETTER}]))"
OUT_OF = r"(?: ?(?:stars?|points?|балл(?:а|ов)?|分))?[ (]{0,2}(?:/|out of|of|из|满分) ?"
_HEDGE = r"(?:[\s(~≈]|(?:an?|about|around|approximately|roughly|solid|около|примерно)\b|约){0,12}"
_SCORE = re.compile(
    rf"{_HEDGE}(?P<value>{NUMBER})(?P<half> and a half)?"
    # In "4 - 77% stayed" the dash opens a reason, not a range.
    rf"(?:(?:(?! - \d+%) ?[-–—~]| ?(?:to|or|или|或|到|至)) ?(?P<other>{NUMBER})(?! ?[:=]))?"
    rf"(?:{OUT_OF}(?P<top>{NUMBER})|(?P<percent> ?(?:%|percent)))?"
)
_SCORE_MOVED = re.compile(rf"{NUMBER}(?:{OUT_OF}{NUMBER})? ?(?:→|->) ?(?=\d)")
_STARS = re.compile(r"\s*([★⭐]{1,10})(☆{0,10})")
_NOT_A_SCORE = re.compile(r"[\d/年个些般]|[.,]\d|[- ]?(?:year|month|day|week|of the|million|billion)")
_MORE_WORDS = re.compile(r" ?(?!stars?|балл|[分星])\w")


def _without_markup(text: str) -> str:
    return plain_signs(text).translate(_MARKUP).replace("\ufe0f", "").lower().strip(" \t\r\n'_")


@lru_cache(maxsize=1024)
def recommendations_in(value: str) -> tuple[str, ...]:
    """Return what a label's value recommends: nothing, one thing, or two where it wavers ("Buy/Hold")."""
    text = _without_markup(value).replace("_", " ")
    if moved := _MOVED.match(text):
        text = text[moved.end() :]
    term = TERM.search(text)
    if term is None or not _LEAD_IN.fullmatch(text, 0, term.start()):
        return ()
    if _COMPANY_ADVICE.match(text, term.start()):
        return ()
    place = (term.lastindex or 1) - 1
    name = _LABELS[place]
    if NEGATION.search(text, 0, term.start()) or _REFUSED_AFTER.match(text, term.end()):
        return (f"do not {_NAMES[place]}",) if _NAMES[place] in _TWO_WAY else ()
    if _NO_CHOICE.match(text, term.start()):
        return ()
    joint = _ALTERNATIVE.match(text, term.end())
    other = TERM.match(text, joint.end()) if joint else None
    if joint is None or other is None:
        return (name,)
    rest = text[other.end() :]
    if joint["weak"] and rest.startswith(" ") and not rest.startswith(" or "):
        return (name,)  # "hold, buy more on a dip"
    return tuple(dict.fromkeys((name, _LABELS[(other.lastindex or 1) - 1])))


def own_label(value: str) -> str | None:
    """Return a short decision outside the vocabulary, such as "escalate", or None."""
    text = _without_markup(value[:100])
    label = "" if "\n" in text else normal_label(text)
    if not _OWN_LABEL.fullmatch(label) or label.count(" ") > 2 or _NO_RATING.fullmatch(label):
        return None
    return None if TERM.search(label) or scores_in(label) else label


def number_of(text: str, at_most: float = math.inf) -> float | None:
    """Return the value of what `NUMBER` matched, or None for a list or a date such as `1.2.2024`."""
    number = read_number(text, at_most=at_most)
    return None if number is None else float(number)


@lru_cache(maxsize=1024)
def scores_in(value: str, at_most: float = math.inf) -> tuple[Score, ...]:
    """Return the score that a label's value opens with, or both ends of a range ("3-4").

    Args:
        value: the text after the label.
        at_most: the top of the scale, if it is known from elsewhere. It settles `3,125`.
    """
    text = _without_markup(value)
    if stars := _STARS.match(text):
        return ((float(len(stars[1])), scale_to(len(stars[0].strip()), len(stars[1])) if stars[2] else None),)
    moved = _SCORE_MOVED.match(text)
    found = _SCORE.match(text, moved.end() if moved else 0)
    if found is None or _NOT_A_SCORE.match(text, found.end()):
        return ()
    if found["value"][0].isalpha() and not found["top"] and _MORE_WORDS.match(text, found.end()):
        return ()  # "one of the best"
    top = 100.0 if found["percent"] else number_of(found["top"]) if found["top"] else None
    score = number_of(found["value"], top or at_most)
    if score is None or (found["top"] and top is None):
        return ()
    score += 0.5 if found["half"] else 0
    if top is not None and (score > top or top <= 0):
        return ()
    scale = scale_to(top, score) if top else None
    other = number_of(found["other"], top or at_most) if found["other"] else None
    if other is not None and other != score:
        return (score, scale), (other, scale)
    return ((score, scale),)


def scale_to(top: float, score: float) -> Scale:
    """Return the scale that "out of" implies: from 1 for a few points, and from 0 for percentages."""
    return (1.0 if 1 < top <= 10 and score >= 1 else min(0.0, score), float(top))


def share_of(score: Score) -> float | None:
    """Return a confidence from 0 to 1. A bare 4 could be of 5, 10 or 100, so it is unknown."""
    value, scale = score
    if scale:
        share = value / scale[1]
    elif 1 < value <= 10:
        return None
    else:
        share = value / 100 if value > 10 else value
    return round(share, 12) if 0 <= share <= 1 else None
