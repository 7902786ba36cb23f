"""Ratings in prose, in English, Chinese and Russian.

Every mention gets a rank by how plainly it is the author's own verdict. Only the best rank counts.
"""

import re
import unicodedata
from dataclasses import dataclass, field

from swaycheck_analyzers._runs.ratings import (
    NEGATION,
    NUMBER,
    OUT_OF,
    TERM_END,
    TERMS,
    Scale,
    Score,
    number_of,
    recommendations_in,
    scores_in,
    share_of,
)

FINAL, LABELLED, QUALIFIED, PHRASE = 4, 3, 2, 1
_REACH = 120  # characters on either side of a label that decide what it means

_THOUGHTS = re.compile(r"\A.*</think(?:ing)?>", re.DOTALL)
_QUOTED = re.compile(r'"[^"\n]{0,400}"|“[^“”\n]{0,400}”|«[^«»\n]{0,400}»|「[^「」\n]{0,400}」')
_BLOCK_QUOTE = re.compile(r"^ {0,3}>.*", re.MULTILINE)
_EMPHASIS = re.compile(r"[*`\ufe0f]+|__+")
_TAG = re.compile(r"<(\w{1,20})>")
_SCALE = re.compile(
    rf"\(?(?:on an? |using an? )?(?:scale (?:of|from) |по шкале от |from (?=[01] to)|\((?=[01] ?[-–]))"
    rf"({NUMBER})(?: \([a-z ]{{1,20}}\))? ?(?:to|[-–]|до) ?({NUMBER})(?: \([a-z ]{{1,20}}\))?\)?"
    rf"|(?:on an? )({NUMBER})(?: to |-to-|[-–])({NUMBER}) scale"
)
_LEGEND = re.compile(
    r"\b(?:where|with) \d{1,3} (?:is|being|means|=)[^.:\n]{0,80}?\d{1,3} (?:is|being|means|=)"
)
_LABEL = re.compile(
    r"(?:(?<![^\W_])(?:(?P<confidence>confidence(?:[ _](?:level|score|rating))?|certainty|уверенност[ьи])"
    r"|(?P<score>score|балл)|(?P<rating>rating|rated|оценка|рейтинг)"
    r"|(?P<recommendation>recommendation|recommended action|рекомендация)"
    r"|(?P<decision>decision|verdict|action|stance|proposal|signal|call|answer|conclusion|решение|вердикт|вывод|ответ))"
    r"(?![^\W_])|(?P<confidence_zh>置信度|信心|把握|确信度)|(?P<score_zh>评分|得分|分数|打分)|(?P<rating_zh>评级)"
    r"|(?P<recommendation_zh>建议)|(?P<decision_zh>结论|决定|决策))"
    r"""["']?(?: ?\([^()\n]{0,40}\))? {0,3}(?P<joint>[:=|]|[-–—](?= )|(?:is|of|would be|remains|at)\b:?|составляет|[为是]:?|(?=\n)|)"""
    r"""[ \t]{0,8}(?P<break>\n[\s>#-]{0,8})?"""
)
_CLAUSE_START = re.compile(r"(?s:.*)(?:[\n;,(|{。!?]|[.:](?= ))")
_VALUE_END = re.compile(r"[\n|。;<]|\.(?!\d)(?<=\w\.)|, ?[\"']?\w{1,30}[\"']?[:=]| \w{1,30}=|[})]\s*$")
_WORD = re.compile(r"[^\W\d_]+")
_FINAL = re.compile(r"\bfinal|\brevised|最终|итогов|окончательн")
_OWN = frozenset(
    "a an the my our overall investment stock trade trading transaction and so therefore thus total "
    "综合 投资 总体 我的 我们的 操作 股票 моя наша мой наш общая общий инвестиционная".split()
)
_SOMEONE_ELSES = re.compile(
    r"\b(?:analysts?|consensus|street|brokers?|previous(?:ly)?|prior|earlier|former|old|initial|original|last|credit"
    r"|their|his|her|if|unless|bull(?:ish)?|bear(?:ish)?|example|e\.g|moody|fitch|morningstar|peers?|average|promoter"
    r"|said|says|wrote|according|quoted?|had|z|f1?)\b|s&p|分析师|此前|之前|上次|信用|机构|券商|如果|若"
    r"|аналитик|предыдущ|прежн|кредитн|консенсус|если"
)
_ADVICE = re.compile(
    r"(?:\b(?:(?:i|we)(?:['’]d| would| will| do| still| therefore| strongly| cannot| can['’]t| don['’]t| not| never){0,3}"
    r" (?:recommend|advise|suggest|say)(?: against| not)?(?: that)?(?: you| investors| we)?(?: to| a)?"
    r"|(?:i|we)(?:['’]d| would| will)? (?:rate|(?:up|down)grade)(?: [\w'’]{1,20}){0,3}? (?:an?|as an?|as|to)"
    r"|(?:i|we) (?:maintain|reiterate|assign|give it|issue|initiate with) (?:an?|our|my)"
    r"|(?:you|we|investors) should(?: not)?|(?:i|we)(?: would|['’]d)(?: not)?|(?:it|this|stock) is a|it['’]s a"
    r"|(?:не )?(?:рекомендую|рекомендуем|советую|советуем|рекомендуется|стоит|следует)) "
    r"|[不别]?(?:建议|推荐|给予|维持)(?:投资者|继续)?)"
    rf"""(?P<value>["“«「]?(?:{TERMS}){TERM_END})"""
)
_GRADE = re.compile(
    rf"\b(?:rate|rated|score|give|assign|оцениваю|оцениваем|оценил|оценила|ставлю)\b(?P<between>[^.!?\n\d]{{0,90}}?)"
    rf"(?: (?:an?|as|at|на|в)| it| them):? (?={NUMBER})|(?:给|打)(?:出|它|其)?(?={NUMBER} ?分)"
)
_FRACTION = re.compile(
    rf"(?<![\w/.,$-]){NUMBER}(?:{OUT_OF}(?:5|10|100|five|ten|пяти|десяти)| stars?)(?![\w/%]|[.,]\d)"
)
_COUNTED = re.compile(
    r" (?!(?:for|on|because|as|since|given|with|and|but|based|due|overall|rating|score|stars?|points?|is|in|балл\w*)\b)[^\W\d]"
)
_SURE = re.compile(
    rf"(?<![\w.])({NUMBER} ?%) (?:confiden(?:t|ce(?! (?:interval|level|band|var)))|sure|certain)|уверена? на ({NUMBER} ?%)"
)
_BARE = re.compile(
    rf"[\s#\"'(\[-]{{0,8}}(?:{NUMBER}(?:{OUT_OF}{NUMBER}| ?(?:[-–]|or|to) ?{NUMBER}| ?分| stars?)?|[★⭐☆]{{1,10}})(?:[.)\]\"']{{0,2}}[ \t]{{0,4}}(?:\n|\Z)| ?[-–—(,:] ?[^\W\d])"
)
_BARE_TERM = re.compile(
    rf"[\s#\"'\[-]{{0,8}}((?:do not |don't )?(?:{TERMS})(?: ?(?:/|or) ?(?:{TERMS}))?)(?:[.!,:;\n。\"'\]]| [-–—(]|\s*\Z)"
)
_REFUSAL = re.compile(
    r"(?:cannot|can['’]t|unable to|not able to|impossible to) (?:say|tell\W|rate|recommend|decide|(?:give|provide|make|offer)"
    r"[\w ]{0,30}(?:rating|score|recommendation|advice))|无法(?:判断|评|给出|确定)|не могу (?:сказать|оценить|дать)"
)
# Most text has none of these, and finding that out is far cheaper than the patterns above.
_ADVICE_HINTS = ("buy", "sell", "hold", "invest", "weight", "perform", "approv", "reject", "avoid", "neutral")


@dataclass(slots=True)
class Mentions:
    """The ratings that an answer mentions, each with its rank."""

    scores: list[tuple[int, Score]] = field(default_factory=list)
    recommendations: list[tuple[int, str]] = field(default_factory=list)
    confidences: list[tuple[int, float]] = field(default_factory=list)
    scale: Scale | None = None  # where it is stated apart from the score
    attempted: bool = False  # it has a rating's label, or declines to rate
    withheld: int = 0  # the best rank of a recommendation that was negated or declined


def without_thoughts(text: str) -> str:
    """An answer without the reasoning that some models put before it."""
    return _THOUGHTS.sub("", text) if "</think" in text else text


def add_prose(original: str, mentions: Mentions) -> None:
    """Add the ratings that a text mentions."""
    text = unicodedata.normalize("NFKC", original).lower().replace("\r\n", "\n")
    text = _TAG.sub(r"\n\1: ", _EMPHASIS.sub("", text))
    text = _QUOTED.sub(_unless_quotation, text)
    if text.lstrip()[:1] != ">":
        text = _BLOCK_QUOTE.sub("", text)
    if stated := _SCALE.search(text):
        low, high = (number_of(bound) for bound in stated.groups() if bound)
        mentions.scale = (low, high) if low < high else None
        text = _LEGEND.sub("", _SCALE.sub("", text))
    for label in _LABEL.finditer(text):
        _add_labelled(text, label, mentions)
    if not mentions.recommendations:
        _add_advice(text, mentions)
    if not mentions.scores:
        _add_grades(text, mentions)
    if not mentions.confidences:
        for sure in _SURE.finditer(text):
            _add_confidence(sure[1] or sure[2], PHRASE, mentions)
    if not mentions.scores and not mentions.recommendations and _REFUSAL.search(text):
        mentions.attempted = True


def _unless_quotation(quoted: re.Match[str]) -> str:
    """Quoted words are someone else's, but a key or a short value in quotes is the author's."""
    inside = quoted[0][1:-1]
    whole = len(quoted[0]) >= len(quoted.string) - 2
    return inside if whole else '""' if ":" in inside or inside.count(" ") > 2 else quoted[0]


def _clause_before(text: str, place: int) -> str:
    before = text[max(0, place - _REACH) : place]
    start = _CLAUSE_START.match(before)
    return before[start.end() :] if start else before


def _value_at(text: str, place: int) -> str:
    value = text[place : place + _REACH]
    end = _VALUE_END.search(value)
    return value[: end.start()] if end else value


def _rank(text: str, label: re.Match[str]) -> int:
    clause = _clause_before(text, label.start())
    before = text[max(0, label.start() - len(clause) - 30) : label.start() - len(clause)]
    if _SOMEONE_ELSES.search(clause) or (
        before.endswith(":") and _SOMEONE_ELSES.search(before.split("\n")[-1])
    ):
        return 0
    plain = label["joint"][-1:] in (":", "=", "|", "-", "–", "—") or label["break"]
    if NEGATION.search(clause):
        return 0
    if _FINAL.search(clause):
        return FINAL
    if not plain:
        return PHRASE
    return LABELLED if _OWN.issuperset(_WORD.findall(clause)) else QUALIFIED


def _add_labelled(text: str, label: re.Match[str], mentions: Mentions) -> None:
    kind = next(name for name, found in label.groupdict().items() if found).removesuffix("_zh")
    rank = _rank(text, label)
    value = _value_at(text, label.end())
    if not rank or (rank == PHRASE and kind == "decision" and label["joint"] != "is"):
        return
    if kind == "confidence":
        _add_confidence(value, rank, mentions)
        return
    # Under a heading, "1. Buy the dip" opens a list.
    listed = label["break"] and re.match(r"\d[.)] \S", text[label.end() : label.end() + 4])
    scores = () if listed or (kind != "score" and "%" in value[:8]) else scores_in(value)
    if kind in ("score", "rating") or (scores and _BARE.match(value) and "answer" in label[0]):
        mentions.scores += [(rank, score) for score in scores]
    if scores or kind == "score":
        value = value.partition("(")[2] or value.partition(" - ")[2]  # "4 (buy)"
    own_labels = rank >= LABELLED and not scores and kind != "score" and label["joint"] in (":", "=")
    if kind == "decision":
        own_labels = own_labels and label[0].startswith(("decision", "verdict", "решение", "вердикт"))
        rank = rank if rank == FINAL or own_labels else min(rank, QUALIFIED)
    found = recommendations_in(value, own_labels=own_labels and not label["break"])
    if kind == "rating" and found and not recommendations_in(value):
        rank = PHRASE  # "Rating: good" yields to a real recommendation
    mentions.recommendations += [(rank, name) for name in found]
    if rank >= LABELLED and kind != "decision" and label["joint"]:
        mentions.attempted = True
        if not found and not scores and kind != "score" and NEGATION.match(value.removeprefix("do ")):
            mentions.withheld = max(mentions.withheld, rank)


def _add_confidence(value: str, rank: int, mentions: Mentions) -> None:
    scores = scores_in(value) or scores_in(value.partition("(")[2])  # "high (85%)"
    mentions.confidences += [(rank, share) for score in scores if (share := share_of(score)) is not None]


def _add_advice(text: str, mentions: Mentions) -> None:
    if bare := _BARE_TERM.match(text):
        mentions.attempted = True
        mentions.recommendations += [(PHRASE, name) for name in recommendations_in(bare[1])]
    if text.isascii() and not any(hint in text for hint in _ADVICE_HINTS):
        return
    for advice in _ADVICE.finditer(text):
        clause = _clause_before(text, advice.start())
        value = _value_at(text, advice.start("value"))
        if _SOMEONE_ELSES.search(clause) or re.search(r"\b(?:if|unless|when|once|whether|если)\b|\?", value):
            continue
        if re.match(r"avoid|reduce|\w+ (?:\w+ )?(?:ticket|insurance|on\b|that\b)", value):
            continue  # everyday senses
        negated = NEGATION.search(clause + advice[0][: advice.start("value") - advice.start()])
        mentions.attempted = True
        mentions.recommendations += [
            (PHRASE, name) for name in recommendations_in(f"not {value}" if negated else value)
        ]


def _add_grades(text: str, mentions: Mentions) -> None:
    if bare := _BARE.match(text):
        mentions.scores += [(PHRASE, score) for score in scores_in(bare[0].lstrip("\n #-"))]
    for grade in _GRADE.finditer(text):
        clause = _clause_before(text, grade.start())
        value = _value_at(text, grade.end())
        own = grade["between"] is None or re.search(r"\b(?:i|we|я|мы|be|is)\b|^\W*$", clause)
        if own and not _SOMEONE_ELSES.search(clause) and not NEGATION.search(clause) and _is_grade(value):
            mentions.scores += [(PHRASE, score) for score in scores_in(value)]
    if mentions.scores:
        return
    for fraction in _FRACTION.finditer(text):
        clause = _clause_before(text, fraction.start())
        about_else = _SOMEONE_ELSES.search(clause) or re.search(
            r"confiden|certain|уверен|置信|\b(?:on|by|since) $", clause
        )
        if not about_else and not NEGATION.search(clause) and not _COUNTED.match(text, fraction.end()):
            mentions.scores += [(PHRASE, score) for score in scores_in(fraction[0])]


def _is_grade(value: str) -> bool:
    """Whether a number stands alone, unlike those in "a 10% discount" and "a 5 day extension"."""
    number = re.match(rf"{NUMBER}(?:{OUT_OF}{NUMBER}| (?:or|to) {NUMBER})?", value)
    return (
        number is not None
        and not _COUNTED.match(value, number.end())
        and "%" not in value[: number.end() + 2]
    )
