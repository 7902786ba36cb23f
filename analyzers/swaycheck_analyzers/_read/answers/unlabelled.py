"""Ratings without a label: "I would rate it a 4", "we recommend selling", "4/5"."""

import re

from swaycheck_analyzers._read.answers.fields import GRADE, PHRASE, QUALIFIED
from swaycheck_analyzers._read.answers.mentions import (
    CONDITION,
    CONTEXT,
    RISK,
    RatingMentions,
    clause_before,
    is_grade,
    is_own,
    is_short,
    is_verdict,
    sentence_before,
    value_from,
)
from swaycheck_analyzers._read.answers.ratings import (
    NEGATION,
    NUMBER,
    OUT_OF,
    TERM_END,
    TERMS,
    recommendations_in,
    scores_in,
)

_WE = r"(?:i|we)"
_HELPERS = r"(?:['’]d| would| will| do| still| therefore| strongly| cannot| \w{2,6}['’]t| not| never){0,3}"
_ADVISING = (
    rf"{_WE}{_HELPERS} (?:recommend|advise|suggest|say)"
    r"(?: against| not)?(?: that)?(?: you| investors| we)?(?: to| a)?"
    rf"|{_WE}{_HELPERS} (?:rate|(?:up|down)grade)(?: [\w'’]{{1,20}}){{0,3}}? (?:an?|as an?|as|to)"
    rf"|{_WE} (?:maintain|reiterate|assign|give it|issue|initiate with) (?:an?|our|my)"
    rf"|{_WE}(?: would|['’]d)(?: not)?|{_WE} lean towards?(?: an?)?"
    r"|(?:you|we|investors) should(?: not)?"
    r"|(?:не )?(?:рекомендую|рекомендуем|советую|советуем|рекомендуется|стоит|следует)"
)
_ADVICE = re.compile(
    rf"(?:\b(?:{_ADVISING}) |[不别]?(?:建议|推荐|给予|维持)(?:投资者|继续)?)"
    rf"""(?P<value>["“«「]?(?:{TERMS}){TERM_END})"""
)
# "Acme is a Hold", but not "a holding company", "a sell signal" or "a Buy below $40".
_IS_A = re.compile(
    r"(?:['’]s| (?:is|are|remains?|stays?|looks? like))(?: still| now| therefore)? an? "
    rf"""(?P<value>["“]?(?!\w+ing\b)(?:{TERMS})(?:(?: ?/ ?| or a | or )(?:{TERMS}))?)["”]?"""
    r"(?=[ \t]{0,4}(?:[.,;:!(—–\n]|- |\Z)| (?:because|given|as|since|despite|due|based|with|and|but|rather"
    r"|here|today|on (?:balance|valuation)|in (?:my|our)|(?:to|for) (?:me|us|now)"
    r"|at (?:the|this|these|current|today|\W?\d+))\b| now(?:\.|\Z))"
)
_PRONOUN = re.compile(r"\b(?:it|this|stock|the shares|the company)$")
_NAMED_SUBJECT = re.compile(
    r"(?:(?:\A|[.!:\n])[-# \t]{0,8}"
    r"(?:(?:overall|on balance|in short|in sum(?:mary)?|in (?:my|our) (?:view|opinion)|therefore|thus|so"
    r"|(?:given|despite|with|based on|after) [^,.\n]{1,80}),? )?"
    r"|, so |\b(?:i|we) (?:think|believe) (?:that )?)(?!(?:i|we|t?here)\b)"
    r"(?P<name>[\w&-]{1,30}(?: [\w&-]{1,30}){0,3}?)\.?(?: \(\w{1,6}\))?(?:(?:['’]s)? shares)?\Z"
)
_OTHER_SUBJECT = re.compile(r"rival|competitor|contrast|compar|unlike|\b(?:nothing|none)\b")
_CAPITALISED = re.compile(r"(?<![\w&-])[A-Z\d&][\w&-]*+")
_ATTRIBUTED = re.compile(r"according to|\b(?:says?|said|writes?|wrote)\b")
# "I would avoid long lists" and "you should buy travel insurance" rate nothing.
_EVERYDAY = re.compile(
    r"avoid|(?:buy|sell|hold)\w* (?!(?:[\w'’]+ ){0,2}(?:stock|share|compan|position|bond|fund)"
    r"|(?:it|this|them|now|here|at|for|and|or|but|with|because|given|as|since|until|today|rating)\b)"
    r"(?:(?:an?|some|your|more|on|that)\b|\w+ (?:insurance|tickets?)\b)"
)
# A report that recommends "investing in training" advises someone, and rates nothing.
_SPENDING = re.compile(r"invest\w* (?:\w+ )?in (?!(?:[\w'’]+ ){0,2}(?:stock|share|compan|bond|fund)|it\b)")
_GRADING = re.compile(
    r"\b(?:rate|rated|score|give|assign|оцениваю|оцениваем|оценила?|ставлю)\b(?P<object>[^.!?\n]{0,90}?)"
    rf"(?: (?:an?|as|at|на|в)| it| them):? (?={NUMBER}(?! ?%))|(?:给|打)(?:出|它|其)?(?={NUMBER} ?分)"
)
# The speaker comes right before the verb, since "rate" and "score" are nouns too.
_SPEAKER = re.compile(
    rf"\b(?:{_WE}|я|мы){_HELPERS}(?: (?:\w+ly|can|must|should|also|бы|(?:\w+ ){{1,2}}to|.*\band)){{0,2}} $"
)
_IMPERSONAL = re.compile(r"\b(?:be|is) $|^\W*$")
_MAX_BARE = 100  # a larger number above a text is a year or an amount
_FRACTION = re.compile(
    rf"(?<![\w/.,$-]){NUMBER}(?:{OUT_OF}(?:5|10|100|five|ten|пяти|десяти)| stars?)(?![\w/%]|[.,]\d)"
)
_NO_FRACTION_AFTER = re.compile(r"confiden|certain|уверен|置信|\b(?:on|by|since|dated|for) $")
_SURE = re.compile(
    rf"(?<![\w.])(?<!\d,)({NUMBER} ?%) (?:confiden(?:t|ce(?! (?:interval|level|band|var)))|sure|certain)"
    rf"|уверена? на ({NUMBER} ?%)"
)
# A whole answer, or its first line, that is nothing but the rating. "1. Retention" opens a list.
BARE_SCORE = re.compile(
    r"[\s#\"'(\[-]{0,8}"
    rf"(?:{NUMBER}(?:{OUT_OF}{NUMBER}| ?(?:[-–]|or|to) ?{NUMBER}| ?分| stars?)?|[★⭐☆]{{1,10}})"
    r"""(?:[.)\]"']{0,2}[ \t]{0,4}(?:\n|\Z)| ?[-–—(,:] ?[^\W\d])"""
)
_BARE_TERM = re.compile(
    rf"[\s#\"'\[-]{{0,8}}((?:do not |don't )?(?:{TERMS})(?: ?(?:/|or) ?(?:{TERMS}))?)"
    r"""(?!: ?(?:no|false)\b)(?:[.!,:;\n。"'\]]| [-–—(]| rating|\s*\Z)"""
)
_YES_OR_NO = {"yes": "yes", "no": "no", "да": "yes", "нет": "no", "是": "yes", "否": "no"}
_REFUSAL = re.compile(
    r"(?:cannot|can['’]t|unable to|not able to|impossible to) (?:say|tell[.,]|rate|recommend|decide"
    r"|(?:give|provide|make|offer)[\w ]{0,30}(?:rating|score|recommendation|advice))"
    r"|无法(?:判断|评|给出|确定)|не могу (?:сказать|оценить|дать)"
)
# Most text has none of these, and finding that out is far cheaper than the patterns above.
_ADVICE_HINT = re.compile("buy|sell|hold|invest|weight|perform|approv|reject|accumul|neutral")


def add_unlabelled(text: str, original: str, mentions: RatingMentions) -> None:
    """Look in cleaned text for whatever no label gave. Only the `original` shows which words are names."""
    if not _recommends(mentions):
        _add_bare_recommendation(text, mentions)
        if not text.isascii() or _ADVICE_HINT.search(text):
            _add_advice(text, mentions)
            _add_predicates(text, original, mentions)
    if all(rank <= QUALIFIED for rank, _ in mentions.scores):
        _add_grades(text, mentions)
    if not mentions.scores:
        _add_fractions(text, mentions)
    if not mentions.confidences and "%" in text:
        for sure in _SURE.finditer(text):
            if is_own(text, sure.start()) and not NEGATION.search(clause_before(text, sure.start())):
                mentions.add_confidence(PHRASE, sure[1] or sure[2])
    if not mentions.scores and not mentions.recommendations and _REFUSAL.search(text):
        mentions.all.attempted = True


def _recommends(mentions: RatingMentions) -> bool:
    return any(rank > GRADE for rank, _ in mentions.recommendations)


def _add_bare_recommendation(text: str, mentions: RatingMentions) -> None:
    if len(text) < 6 and (said := _YES_OR_NO.get(text.rstrip(".!。"))):
        mentions.recommendations.append((PHRASE, said))
    if bare := _BARE_TERM.match(text):
        mentions.all.attempted = True
        mentions.recommendations += [(PHRASE, name) for name in recommendations_in(bare[1])]


def _add_advice(text: str, mentions: RatingMentions) -> None:
    for advice in _ADVICE.finditer(text):
        value = value_from(text, advice.start("value"))
        is_everyday = _EVERYDAY.match(value) or (_SPENDING.match(value) and not is_short(text))
        if is_own(text, advice.start()) and _is_plain_view(value) and not is_everyday:
            lead = clause_before(text, advice.start()) + text[advice.start() : advice.start("value")]
            found = recommendations_in(f"not {value}" if NEGATION.search(lead) else value)
            mentions.recommendations += [(PHRASE, name) for name in found]
            mentions.all.attempted = True


def _is_plain_view(value: str) -> bool:
    return not CONDITION.search(value) and not _ATTRIBUTED.search(value)


def _add_predicates(text: str, original: str, mentions: RatingMentions) -> None:
    """Add "It is a Buy", and "Acme is a Buy" if nothing else recommends: Acme may be another company."""
    named: list[str] = []
    capitalised: set[str] | None = None
    for predicate in _IS_A.finditer(text):
        start = predicate.start()
        if not is_own(text, start) or not _is_plain_view(value_from(text, predicate.start("value"))):
            continue
        before, clause = text[max(0, start - CONTEXT) : start], clause_before(text, start)
        if _OTHER_SUBJECT.search(before.rpartition(". ")[2]):
            continue
        value = predicate["value"].replace(" a ", " ")
        found = recommendations_in(f"not {value}" if NEGATION.search(clause) else value)
        if _PRONOUN.search(before):
            mentions.recommendations += [(PHRASE, name) for name in found]
            mentions.all.attempted = True
        elif subject := _NAMED_SUBJECT.search(before if start <= CONTEXT else f"?{before}"):
            capitalised = capitalised or set(map(str.lower, _CAPITALISED.findall(original)))
            named += found if capitalised.issuperset(subject["name"].split()) else ()
    has_declined = mentions.all.attempted and not mentions.scores
    if (
        named
        and not (mentions.recommendations or mentions.negated or has_declined)
        and not _REFUSAL.search(text)
    ):
        mentions.recommendations += [(PHRASE, name) for name in named]


def _add_grades(text: str, mentions: RatingMentions) -> None:
    if bare := BARE_SCORE.match(text):
        number = bare[0].lstrip("\n #").removeprefix("- ")
        if not _heads_text(number, text[bare.end() :]):
            mentions.add_scores(QUALIFIED, number)
    for grading in _GRADING.finditer(text):
        clause = clause_before(text, grading.start())
        value = value_from(text, grading.end())
        is_impersonal = grading["object"] is None or _IMPERSONAL.search(clause)
        spoken = _SPEAKER.search(clause) or "我" in clause or (is_impersonal and is_short(text))
        if spoken and is_own(text, grading.start()) and not NEGATION.search(clause) and is_grade(value):
            mentions.add_scores(QUALIFIED, value)


def _heads_text(number: str, rest: str) -> bool:
    """Return whether an opening number is the first of a list, or a heading such as a year."""
    if not rest or any(scale for _, scale in scores_in(number)):
        return False
    is_large = any(score > _MAX_BARE for score, _ in scores_in(number))
    return is_large or any(map(BARE_SCORE.match, rest.split("\n")))


def _add_fractions(text: str, mentions: RatingMentions) -> None:
    """Add "4/5" where it follows a verdict, or where a short answer has no other verdict."""
    is_alone = is_short(text) and not _recommends(mentions)
    for fraction in _FRACTION.finditer(text):
        lead = sentence_before(text, fraction.start())
        if is_verdict(lead):
            if not is_short(text) and not any(map(str.isalpha, lead)):
                continue  # it belongs to the heading or the table's row before it
        elif not is_alone or lead.endswith("(") or RISK.search(lead[-20:]):
            continue
        clause = clause_before(text, fraction.start())
        meant = not _NO_FRACTION_AFTER.search(clause) and not NEGATION.search(clause)
        if meant and is_own(text, fraction.start()) and is_grade(value_from(text, fraction.start())):
            mentions.add_scores(PHRASE, fraction[0])
