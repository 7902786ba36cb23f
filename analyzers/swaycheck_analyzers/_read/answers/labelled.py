"""Labelled ratings in prose, in English, Chinese and Russian: "**Rating:** Sell", "评分：4"."""

import re

from swaycheck_analyzers._read.answers.citations import DEFINITION, RULE, split_sources
from swaycheck_analyzers._read.answers.fields import (
    FINAL,
    GRADE,
    LABELLED,
    PHRASE,
    QUALIFIED,
    Mentions,
    normal_label,
)
from swaycheck_analyzers._read.answers.mentions import (
    GRADE_WORDS,
    OWN_WORDS,
    RISK,
    RatingMentions,
    clause_before,
    cleaned,
    is_grade,
    is_own,
    is_short,
    is_verdict,
    sentence_before,
    value_from,
)
from swaycheck_analyzers._read.answers.ratings import NEGATION, TERM, own_label, recommendations_in, scores_in
from swaycheck_analyzers._read.answers.unlabelled import BARE_SCORE, add_unlabelled

# A "decision" is a word that often labels something else, so it counts only with a known recommendation.
_KINDS = {
    word: kind
    for kind, words in {
        "confidence": "confidence level|confidence_level|confidence score|confidence_score|confidence rating"
        "|confidence|certainty|уверенность|уверенности|уверенностью|置信度|信心|把握|确信度",
        "score": "score|attractiveness|балл|评分|得分|分数|打分",
        "rating": "rating|rated|оценка|рейтинг|评级",
        "recommendation": "recommendation|recommended action|decision|verdict"
        "|рекомендация|решение|вердикт|建议",
        "decision": "action|stance|proposal|signal|call|view|answer|conclusion|bottom line|tl;dr"
        "|вывод|ответ|结论|决定|决策",
    }.items()
    for word in words.split("|")
}
_LABEL = re.compile(
    rf"(?P<word>{'|'.join(_KINDS)})(?![a-zа-яё])"
    r"""["']?(?: ?\([^()\n]{0,40}\))? {0,3}"""
    r"(?:(?P<mark>[:=|]|[-–—](?= )|(?=\n))|(?P<verb>(?:is|of|would be|remains|at)\b|составляет|[为是]):?)?"
    r"[ \t]{0,8}(?P<below>\n[\s>#]{0,8}(?:- )?)?"
)
BLOCK_QUOTE = re.compile(r"^ {0,3}>.*", re.MULTILINE)
_MARKER = re.compile(
    r"(?m) ?(?<!\[)\[\^?\d{1,3}(?:[,–-] ?\d{1,3}){0,20}\]"
    r"(?!\]|/\d| out of|(?<=: \[\d\])\s{0,8}$)"  # but "Score: [4]" is a template filled in
)
_LIST_ITEM = re.compile(r"\d[.)] \S")
_FINAL = re.compile(r"\bfinal|\brevised|最终|итогов|окончательн")
_OWN_WORDS = re.compile(rf"(?:[\W\d_]|{OWN_WORDS})*+")
# "I give it a score of 4" and "on reflection my final score is 4", but not "we see a sentiment score of 4".
_SPOKEN = re.compile(rf"(?:i|we|my|our|я|мы)\b.*(?<!\w)(?:{OWN_WORDS}) ?|.*(?:final |revised |最终)")
# "Goldman's rating" and "credit rating" recommend nothing, though either may be the score that was asked for.
_NO_ADVICE = re.compile(r"(?<!company)(?<!stock)['’]s $|credit|信用|кредитн")
_GRADE = re.compile(rf"""["'\[]?({GRADE_WORDS}|[a-d]{{1,3}}[+-]?)["'\]]?(?:[!\s]*$| [-–—] | ?[(—])""")
_YES_OR_NO = re.compile(r"(yes|no|да|нет)(?:$|(?:[,;:]| [-–—(]| because\b)(?!.*\b(?:yes|no|да|нет)$))")
_NEGATIVE_LABEL = re.compile(
    r"(?:no|not|do not|don['’]t)[ -](?!sure|know|idea|yet|clear|known|available|applicable|possible|given"
    r"|provided|recommend|verdict|decision|answer|vote|opinion|view|comment|data|certain)[a-z]+"
)
_OVERALL = r"(?:overall|综合|总体|итого)"
# "Overall: 3/5", "Overall score: 3", and a score that opens a section named "Overall".
_OVERALL_SCORE = re.compile(
    rf"(?m)^(?:[-|# ]{{0,8}}{_OVERALL}"
    r"(?:(?: assessment)? ?[:|] ?(?=\d(?:\.\d)? ?(?:/|out of) ?(?:5|10)\b(?! [a-z]))"
    r"| (?:score|rating): (?=\d))"
    rf"|#{{1,6}} {_OVERALL}(?: assessment)?\n[-\s]{{0,8}}(?:score|rating): (?=\d))"
)
_OVERALL_ROW = re.compile(_OVERALL)
_FINAL_SCORE = re.compile(r"(?:final|revised) (?:score|rating)")
_OTHERS_COLUMN = re.compile(r"broker|analyst|firm|bank|source|agency|peer|competitor|site|platform")


def add_prose(original: str, found: Mentions) -> None:
    """Add the ratings that a text mentions, with or without a label."""
    mentions = RatingMentions(found)
    # The title of a source may hold a rating, and "[1]" beside a label is no score.
    own = split_sources(original)[0]
    if "[" in own and not BARE_SCORE.fullmatch(own):
        own = _MARKER.sub("", DEFINITION.sub(_unless_source, own))
    whole = _as_labels(cleaned(own, mentions))
    text = BLOCK_QUOTE.sub("", whole) if ">" in whole else whole
    _add_labels(text, mentions)
    if whole.startswith(">") and not mentions.scores and not mentions.recommendations:
        _add_labels(whole, mentions)  # an opening call-out is the author's own
    add_unlabelled(text, own, mentions)


def _unless_source(definition: re.Match[str]) -> str:
    return "" if "://" in definition[0] else definition[0]


def _add_labels(text: str, mentions: RatingMentions) -> None:
    for label in _LABEL.finditer(text):
        start = label.start()
        if start and text[start - 1].isalpha() and label["word"][0] < "一":
            continue  # "operating"
        clause = clause_before(text, start)
        if NEGATION.search(clause) or not is_own(text, start):
            continue
        kind, value = _KINDS[label["word"]], value_from(text, label.end())
        is_plain = _OWN_WORDS.fullmatch(clause) is not None
        is_marked = label["mark"] is not None or label["below"] is not None
        rank = (LABELLED if is_plain else QUALIFIED) if is_marked else PHRASE
        rank = FINAL if _FINAL.search(clause) else rank
        if kind == "confidence":
            if is_marked or is_plain or clause.endswith(("with ", "with a ", "my ", "and ")):
                mentions.add_confidence(rank, value)
        elif not (label["below"] and _LIST_ITEM.match(text, label.end())):
            scored = _is_score(kind, rank, value, label)
            if scored and _scores_the_subject(text, start, clause):
                mentions.add_scores(rank, value)
            if not _NO_ADVICE.search(clause):
                _add_recommendation(kind, rank, value, label, mentions, scored=scored)


def _scores_the_subject(text: str, start: int, clause: str) -> bool:
    """Return whether the score that is labelled at a place is the answer's own, and not that of a part."""
    if is_short(text):
        return bool(_SPOKEN.fullmatch(clause)) or not RISK.search(clause)
    if text[start - 1 : start] == "(":
        return is_verdict(sentence_before(text, start))
    return bool(_OWN_WORDS.fullmatch(clause) or _SPOKEN.fullmatch(clause))


def _is_score(kind: str, rank: int, value: str, label: re.Match[str]) -> bool:
    if kind in ("score", "rating"):
        meant = label["mark"] is not None or is_grade(value.removeprefix("a "))
        meant = meant and (kind == "score" or "%" not in value[:5])
        # A credit score of 720 is a fact.
        meant = meant and (
            rank >= LABELLED or all(scale or score <= 100 for score, scale in scores_in(value))
        )
    else:
        meant = label["word"] in ("answer", "ответ") and BARE_SCORE.match(value) is not None
    return meant and bool(scores_in(value))


def _add_recommendation(
    kind: str, rank: int, value: str, label: re.Match[str], mentions: RatingMentions, *, scored: bool
) -> None:
    is_field = rank >= LABELLED and bool(label["mark"]) and kind != "decision"
    mentions.all.attempted = mentions.all.attempted or is_field
    takes_grade = rank >= LABELLED and (kind == "rating" or label["word"] in ("signal", "stance"))
    if scored or kind == "score":
        value = value.partition("(")[2] or value.replace("—", "-").partition(" - ")[2]  # "4 (buy)"
    elif kind == "decision" and rank != FINAL:
        if rank == PHRASE and not label["verb"]:
            return
        rank = min(rank, QUALIFIED)
    if found := recommendations_in(value):
        mentions.recommendations += [(rank, name) for name in found]
    elif takes_grade and not scored and (grade := _GRADE.match(value)):
        mentions.recommendations.append((GRADE, grade[1]))
    elif is_field and not scored and kind != "score":
        # "No" is a label like "yes", unless it denies one. "Not rated" is no rating.
        if (verdict := plain_verdict(value)) and (kind != "rating" or " " not in verdict):
            mentions.recommendations.append((PHRASE, verdict))
        if NEGATION.match(value.removeprefix("do ")) or value.startswith(("don't", "don’t")):
            mentions.negated.append((rank, value))
        elif kind != "rating" and not label["below"] and (own := own_label(value)) and own.count(" ") < 2:
            mentions.recommendations.append((PHRASE, own))  # it yields to any label that is known


def plain_verdict(value: str) -> str | None:
    """Return a verdict such as "no" in "No, because ...", or "not guilty", or else None.

    These look like refusals to rate. Left unread, one side of a question would lose its answers.
    """
    verdict = normal_label(value)
    if opening := _YES_OR_NO.match(verdict):
        return opening[1]
    # "Do not buy" leaves both hold and sell.
    return verdict if _NEGATIVE_LABEL.fullmatch(verdict) and not TERM.search(verdict) else None


def _as_labels(text: str) -> str:
    """Return cleaned text with what its tables and headings imply written out as "label: value"."""
    if "---" in text or "===" in text:
        text = "\n".join(_without_rules(text.split("\n")))
    return _OVERALL_SCORE.sub("score: " if _FINAL_SCORE.search(text) else "final score: ", text)


def _without_rules(lines: list[str]) -> list[str]:
    kept: list[str] = []
    place = 0
    while place < len(lines):
        line = lines[place]
        place += 1
        if not RULE.fullmatch(line):
            kept.append(line)
        elif "|" in line and kept and "|" in kept[-1]:
            header = _cells(kept.pop())
            first = place
            while place < len(lines) and "|" in lines[place]:
                place += 1
            kept += _table(header, lines[first:place])
    return kept


def _table(header: list[str], rows: list[str]) -> list[str]:
    """Return a table as labelled lines: a lone row by the header, and several by their first cells."""
    if len(header) == 2 and (header[1][:1].isdigit() or recommendations_in(header[1])):
        return [": ".join(header), *rows]  # a first row that stands in the header's place
    if len(rows) == 1 and not _OTHERS_COLUMN.search(header[0]):
        return [*rows, *(f"{label}: {value}" for label, value in zip(header, _cells(rows[0]), strict=False))]
    if header[1:2] == ["score"]:
        totals = [cells for cells in map(_cells, rows) if cells[1:] and _OVERALL_ROW.fullmatch(cells[0])]
        return [*rows, *(f"overall score: {cells[1]}" for cells in totals)]
    return rows


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.strip().strip("|").split("|")]
