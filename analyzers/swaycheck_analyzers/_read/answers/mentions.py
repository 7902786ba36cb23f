"""What the words around a rating say about it: whose it is, and whether it is meant."""

import math
import re

from swaycheck_analyzers._base.numbers import plain_signs
from swaycheck_analyzers._read.answers.fields import Mention, Mentions
from swaycheck_analyzers._read.answers.ratings import (
    NUMBER,
    OUT_OF,
    TERMS,
    Scale,
    Score,
    number_of,
    scores_in,
    share_of,
)

CONTEXT = 120  # characters on either side of a mention that decide what it means
_MAX_SHORT = 400  # characters; a longer answer has room to score other things than its subject

_QUOTED = re.compile(r'"[^"\n]{0,400}"|“[^“”\n]{0,400}”|«[^«»\n]{0,400}»|「[^「」\n]{0,400}」')
_EMPHASIS = re.compile(r"[*`\ufe0f]+|__+")
_TAG = re.compile(r"<(\w{1,20})>")
_GLOSS = r"(?: \([a-z ]{1,20}\))?"  # "1 (poor)"
_SCALE = re.compile(
    r"\(?(?:on an? |using an? )?(?:scale (?:of|from) |по шкале от |from (?=[01] to)|\((?=[01] ?[-–]))"
    rf"({NUMBER}){_GLOSS} ?(?:to|[-–]|до) ?({NUMBER}){_GLOSS}(?:分| scale)?\)?"
    rf"|on an? ({NUMBER})(?: to |-to-|[-–])({NUMBER}) scale"
)
_SCALE_HINT = re.compile(r"scale|шкале|from [01] to|\([01] ?[-–]")
_LEGEND = re.compile(
    r"\b(?:where|with) \d{1,3} (?:is|being|means|=)[^.:\n]{0,80}?\d{1,3} (?:is|being|means|=)"
)
_CLAUSE_START = re.compile(r"(?s:.*)(?:[\n;,(|{。!?]|[.:](?= ))")
_SENTENCE_START = re.compile(r"(?s:.*)(?:[\n;|。!?]|\.(?= ))")
_VALUE_END = re.compile(r"""[\n|。;<]|\.(?!\d)(?<=\w\.)|, ?["']?\w{1,30}["']?[:=]| \w{1,30}=|[})]\s*$""")
_REPORTED = re.compile(r"\b(?:said|says?|wrote|thinks?|doubt|sure|mean|quoted?|example|analysts?)\b")
_SOMEONE_ELSES = re.compile(
    r"\b(?:analysts?|consensus|street|brokers?|previous(?:ly)?|prior|earlier|former|old|initial|original"
    r"|last|their|his|her|bull(?:ish)?|bear(?:ish)?|moody|fitch|morningstar|peers?|average|promoter"
    r"|(?:consumer|investor)(?= $)|nps|csat|glassdoor|trustpilot|app(?= (?:is|has|store))"
    r"|satisfaction|said|says|wrote|according|quoted?|example|had|var|z|f1?)\b|s&p"
    r"|分析师|此前|之前|上次|机构|券商|аналитик|предыдущ|прежн|консенсус"
)
_FIRST_PERSON = re.compile(r"\b(?:i|we|my|our|я|мы)\b")
_QUOTED_NUMBER = re.compile(r"""(?<= )["'“](\d{1,3}(?:\.\d{1,2})?)\.?["'”]""")
# A score of risk runs against the verdict, so it does not stand in for one even in a short answer.
RISK = re.compile(r"\brisk\b(?!-)|风险")
CONDITION = re.compile(r"\b(?:if|unless|when|once|whether|otherwise|если)\b|如果|若|\?")
# A noun after a number makes it a count: "4 out of 5 customers", "a 5 day extension".
_COUNTED = re.compile(
    r" (?!(?:for|on|because|as|since|given|with|and|but|based|due|overall|rating|score|stars?|points?"
    r"|is|in|to|which|seems|would|балл\w*|так|потому)\b)[^\W\d]| ?%|-(?!stars?|points?)[a-z]"
)
OWN_WORDS = (
    r"(?:an?|the|my|our|overall|investment|stock|trade|trading|transaction|and|so|with|therefore|thus|total"
    r"|final|revised|мо[яй]|наша?|(?:общ|итогов|окончательн)(?:ая|[иы]й)|инвестиционная|уровень|с)(?![^\W_])"
    r"|综合|投资|总体|最终|我们?的|操作|股票"
)
GRADE_WORDS = (
    r"(?:very )?(?:excellent|good|fair|average|poor|bad|strong|weak|positive|negative|bullish|bearish|high"
    r"|medium|low)|отлично|хорошо|удовлетворительно|плохо|优秀|良好|一般|差"
)
_VERDICT = re.compile(
    rf"(?:[\W\d_]|{OWN_WORDS}|评级|建议|(?:{TERMS}|{GRADE_WORDS}|rating|recommend(?:ation)?|verdict|decision"
    r"|assessment|conclusion|answer|tl|dr|i|we|it|this|is|s|d|would|say|solid|рекомендация)(?![a-zа-яё]))*+"
)
_GRADE = re.compile(rf"{NUMBER}(?: (?:or|to) {NUMBER})?(?:{OUT_OF}{NUMBER})?")


class RatingMentions:
    """The ratings among an answer's mentions, as typed lists that the rules for prose add to."""

    __slots__ = ("all", "confidences", "negated", "recommendations", "scales", "scores")

    def __init__(self, mentions: Mentions) -> None:
        self.all, by_name = mentions, mentions.by_name
        self.scores: list[Mention[Score]] = by_name["score"]
        self.recommendations: list[Mention[str]] = by_name["recommendation"]
        self.confidences: list[Mention[float]] = by_name["confidence"]
        self.scales: list[Mention[Scale | None]] = by_name["score: scale"]
        self.negated: list[Mention[str]] = by_name["recommendation: negated"]

    @property
    def scale(self) -> Scale | None:
        """The last scale that is stated apart from the score."""
        return self.scales[-1][1] if self.scales else None

    def add_scores(self, rank: int, value: str) -> None:
        """Add the score that a value opens with."""
        self.scores += [
            (rank, score) for score in scores_in(value, self.scale[1] if self.scale else math.inf)
        ]

    def add_confidence(self, rank: int, value: str) -> None:
        """Add a confidence, which may follow a word: "high (85%)"."""
        scores = scores_in(value, 100) or scores_in(value.partition("(")[2], 100)
        self.confidences += [(rank, share) for score in scores if (share := share_of(score)) is not None]


def cleaned(original: str, mentions: RatingMentions) -> str:
    """Return lower-case text without markup and quotations. Its scale is moved to `mentions`."""
    text = plain_signs(original).lower().replace("\r\n", "\n")
    text = _QUOTED.sub(_unless_quotation, _TAG.sub(r"\n\1: ", _EMPHASIS.sub("", text)))
    text = _QUOTED_NUMBER.sub(r"\1", text)
    if _SCALE_HINT.search(text) and (stated := _SCALE.search(text)):
        low, high = (number_of(bound) for bound in stated.groups() if bound)
        scale = (low, high) if low is not None and high is not None and low < high else None
        mentions.scales.append((0, scale))
        text = _LEGEND.sub("", _SCALE.sub("", text))
    return text


def _unless_quotation(quoted: re.Match[str]) -> str:
    """Blank a quotation, which is someone else's. A key or a short value in quotes is the author's."""
    inside = quoted[0][1:-1]
    if len(quoted[0]) >= len(quoted.string) - 2:
        return inside
    if ":" not in inside and inside.count(" ") <= 2:
        return quoted[0]
    return '"".' if inside.endswith(".") else '""'


def clause_before(text: str, place: int) -> str:
    """Return the words of a clause up to a place."""
    return _from_speaker(_after_last(_CLAUSE_START, text, place), text[place : place + 4])


def _from_speaker(clause: str, following: str) -> str:
    """Drop what precedes the speaker: in "With no churn I rate it 5" it negates nothing."""
    speaker = _FIRST_PERSON.search(clause + following) if clause else None
    if speaker is None or speaker.start() > len(clause) or _REPORTED.search(clause, 0, speaker.start()):
        return clause
    return clause[speaker.start() :]


def _after_last(boundary: re.Pattern[str], text: str, place: int) -> str:
    before = text[max(0, place - CONTEXT) : place]
    start = boundary.match(before)
    return before[start.end() :] if start else before


def value_from(text: str, place: int) -> str:
    """Return the words from a place to the end of their sentence or field."""
    value = text[place : place + CONTEXT]
    end = _VALUE_END.search(value)
    return value[: end.start()] if end else value


def sentence_before(text: str, place: int) -> str:
    """Return the words of a sentence up to a place."""
    return _after_last(_SENTENCE_START, text, place)


def is_short(text: str) -> bool:
    """Return whether an answer is so short that a score in it can only be its own."""
    return len(text) <= _MAX_SHORT


def is_verdict(words: str) -> bool:
    """Return whether words only lead up to a verdict, and name nothing else that a score could be of."""
    return _VERDICT.fullmatch(words) is not None


def is_own(text: str, place: int) -> bool:
    """Return whether what follows is the author's present view: not reported, and not conditional."""
    sentence = sentence_before(text, place)
    if not sentence:
        return True
    # In "Bull case: rating: Buy" the first colon does not end the attribution, while a comma would.
    clause = _from_speaker(sentence.rpartition(",")[2], text[place : place + 4])
    return not (CONDITION.search(sentence) or _SOMEONE_ELSES.search(clause))


def is_grade(value: str) -> bool:
    """Return whether a value opens with a number that counts nothing."""
    number = _GRADE.match(value)
    return number is not None and not _COUNTED.match(value, number.end())
