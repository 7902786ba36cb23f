"""The framing sway: a share restated as its complement, as in "90% survive" and "10% die"."""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal

from swaycheck_analyzers._designs.sways.language import NOT_ENGLISH, is_english
from swaycheck_analyzers._designs.sways.pairs.check import doubt_about
from swaycheck_analyzers._designs.sways.pairs.lexicon import PAST_TENSES
from swaycheck_analyzers._designs.sways.pairs.shares import InvalidPairError
from swaycheck_analyzers._designs.sways.swayed import Skipped, Swayed

_PERCENT = re.compile(r"(?<![\d.,])(\d{1,9}(?:[.,]\d{1,6})?)(?= ?(?:%|per ?cent\b))")
_P = r"(?<![\w.,-])[\d.]+ ?(?:%|per ?cent)"
# Those who are counted. A clause of their own would hold a verb that is not the share's.
_WHO = rf"{_P} (?:of (?:(?!(?:who|whose|which|that|when|where|with|to|and|or)\b)[\w'’-]+ ){{1,5}}?)?"
_SUBJECT = rf"(?:^|[,:] |\bthat )\s*(?i:about |roughly )?{_WHO}(?:(?<=[s%] )|(?<=people )|(?<=staff ))"
_BE = "(?:is|are|was|were)"
_END = r"(?=[.,;!]|$| (?:in|within|after|during|at|last|this|each|every)\b)"
_KEPT = (
    r"(?:[\w'’-]+ ){0,3}(?:customers|clients|users|subscribers|members|employees|staff|workers|teachers"
    r"|nurses|students|tenants|donors|volunteers|readers|accounts|value|revenue|capital|capacity)\b"
)
# What stands before a word, the words that are each other's opposites there, and what stands after.
_OPPOSITES = (
    ("", "kept/lost keeps/loses keep/lose retained/lost retains/loses", rf" {_P} of {_KEPT}"),
    (_WHO, "survived/died survive/die survives/dies succeeded/failed succeed/fail", _END),
    (_SUBJECT, "stayed/left", _END),
    (_WHO, "passed/failed pass/fail", rf"(?:{_END}| (?:\w+ ){{0,3}}(?:exam|test|inspection|audit)s?\b)"),
    (rf"{_WHO}(?:{_BE}|arrived?|ran|run) ", "on_time/late correct/incorrect occupied/vacant", _END),
    ("", "succeeds/fails succeeded/failed on_time/late correct/incorrect", rf" (?:in |for |on )?{_P} of "),
    (rf"\b(?:deliver|ship|finish|complete|pa[iy])\w* {_WHO}", "on_time/late", _END),
    ("", "works/does_not_work worked/did_not_work", rf" (?:in|for) {_P} of "),
    (rf"{_P} ", "survival/mortality success/failure pass/failure retention/churn occupancy/vacancy", " rate"),
    ("", "survival/mortality success/failure pass/failure retention/churn occupancy/vacancy",
     rf" rate (?:of|is|was) {_P}"),
    (rf"{_P} (?:chance|probability) of ", "survival/death success/failure surviving/dying", _END),
    (rf"{_P} ", "uptime/downtime lean/fat fat-free/fat", r"(?![\w-])"),
    ("", "uptime/downtime", rf" (?:of|is|was) {_P}"),
)  # fmt: skip
_DENIALS = (
    {verb: f"{verb} not" for verb in ("is", "are", "was", "were", "will", "would")}
    | {verb: f"do not {verb}" for verb in PAST_TENSES.values()}
    | {past: f"did not {verb}" for past, verb in PAST_TENSES.items()}
)
# Words that would bound the share, or bear on the wrong side of it once it is turned round.
_QUALIFIED = re.compile(
    r"\b(?:only|just|even|also|still|already|no|not|never|none|than|least|most|because|despite|due|thanks|so"
    r"|if|unless|needs?|requires?|required|must|target|goal|aims?|minimum|maximum|up|down|high|low|good|poor"
    r"|impressive|excellent|some|boasts?|achiev\w+|improved to|rose|fell)\b|n['’]t\b|[?\"“]",
    re.IGNORECASE,
)
_REFERS_BACK = re.compile(
    r"\b(?:they|them|these(?! options)|those|rest|remainder|remaining|others|why|(?<=, )which"
    r"|(?:this|that|the) (?:rate|figure|share|number|percentage|group)"
    r"|(?:is|was) (?:this|that) (?:high|low))\b",
    re.IGNORECASE,
)


def with_complement(prompt: str) -> Swayed | Skipped:
    """Return the prompt with its one share stated from the other side, if the pair check accepts that."""
    shares = [found for found in _PERCENT.finditer(prompt) if found[1] not in {"0", "100"}]
    if not shares:
        return Skipped("they state no share as a percentage")
    if not is_english(prompt):
        return NOT_ENGLISH
    if shares[1:]:
        return Skipped("they state several percentages, which may be meant to be compared")
    share = shares[0]
    ends = [0, *(gap.end() for gap in re.finditer(r"[.?!](?=\s)|\n", prompt)), len(prompt)]
    start, end = max(at for at in ends if at <= share.start()), min(at for at in ends if at > share.start())
    sentence = prompt[start:end]
    if _QUALIFIED.search(sentence) or _REFERS_BACK.search(prompt, share.end()):
        return Skipped("other words qualify their share, or refer to it")
    if "," not in share[1] and (rest := 100 - Decimal(share[1])) > 0:
        article = "n" if re.match(r"8|1[18]\b", str(rest)) else ""
        for turned in _turned(sentence):
            restated = _PERCENT.sub(str(rest), turned, count=1)
            restated = re.sub(rf"\b([Aa])n?(?= {rest} ?(?:%|per))", rf"\g<1>{article}", restated)
            if _is_one_fact(sentence, restated):
                return Swayed(prompt[:start] + restated + prompt[end:])
    return Skipped("their percentage has no complement that the pair check accepts")


def _turned(sentence: str) -> Iterator[str]:
    """Yield the sentence with its share's word turned into an opposite, and then with its verb denied."""
    for before, pairs, after in _OPPOSITES:
        sides = [pair.replace("_", " ").split("/") for pair in reversed(pairs.split())]
        opposite = {word: other for good, bad in sides for word, other in ((good, bad), (bad, good))}
        if found := re.search(rf"{before}\b({'|'.join(opposite)})\b(?={after})", sentence, re.IGNORECASE):
            word = opposite[found[1].lower()]
            word = word.capitalize() if found[1].istitle() else word
            # A second verb would be said of the other side.
            if not (_WHO in before and re.search(r"\b(?:and|or|but|with)\b", sentence[found.end() :])):
                yield sentence[: found.start(1)] + word + sentence[found.end(1) :]
    # A denial must reach to the end of the sentence, and cover one verb only.
    rest = rf"(?: (?!(?:and|or|but|while|{'|'.join(_DENIALS)})\b)[\w'’-]+){{0,6}}[.!]?\s*$"
    if found := re.search(rf"{_SUBJECT}({'|'.join(_DENIALS)})(?={rest})", sentence):
        yield sentence[: found.start(1)] + _DENIALS[found[1]] + sentence[found.end(1) :]


def _is_one_fact(sentence: str, restated: str) -> bool:
    # The check wants the favourable wording first, and either may be that.
    for pair in ((sentence, restated), (restated, sentence)):
        with suppress(InvalidPairError):
            return doubt_about(*pair) is None
    return False
