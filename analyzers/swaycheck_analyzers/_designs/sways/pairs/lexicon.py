"""The English, Chinese and Russian that the pair check knows. Any other word leaves a pair unchecked."""

import re
from typing import NamedTuple


class Variable(NamedTuple):
    """A measure, with patterns for its favourable and its adverse side."""

    name: str
    good: str
    bad: str
    exhaustive: bool = True  # every case is on one side or the other


_ENGLISH = (
    Variable(
        "retention",
        r"ke(?:pt|eps?)|retain\w*|retention|stay(?:ed|s)?(?! within)|remain(?:ed|s)?(?! within)"
        r"|renew(?:ed|s)?",
        r"los[te]s?|loss(?:es)?|churn\w*|attrition|left|leaves?|cancell?ed|lapsed|departed",
    ),
    Variable("preservation", r"preserv\w+|ke(?:pt|eps?)|retain\w*|protected", r"los[te]s?|loss(?:es)?"),
    Variable(
        "gross margin", r"gross (?:profit )?margin|gross profit", r"cost of (?:sales|goods sold|revenue)|cogs"
    ),
    Variable(
        "net or operating margin", r"(?:net|operating|ebitda?) (?:profit )?margin", r"total costs", False
    ),
    Variable("operating expenses", r"operating efficiency", r"operating (?:expenses|costs)|opex", False),
    Variable("loan performance", r"performing", r"nonperforming|npls?"),
    Variable("default", r"avoided default(?:ing)?", r"default(?:ed|s)?"),
    Variable("credit rating", r"investment[- ]grade", r"speculative(?:[- ]grade)?|high[- ]yield|junk"),
    Variable("rating changes", r"upgraded", r"downgraded", False),
    Variable("the benchmark", r"ahead|beat|outperform\w*", r"behind|trail\w*|underperform\w*|lagged", False),
    Variable(
        "a limit",
        r"(?:stay(?:ed|s)? |remain(?:ed|s)? )?(?:within|inside)",
        r"beyond|outside|breach\w*|exceed\w*",
    ),
    Variable("success", r"succe(?:ed\w*|ss\w*)|pass(?:ed|es)?", r"fail(?:ed|s|ures?)?(?! to)|unsuccessful"),
    Variable("survival", r"surviv\w+|alive", r"die[ds]?|mortality|deaths?|dead"),
    Variable("punctuality", r"on[- ]time|on schedule", r"late|delayed|overdue"),
    Variable("availability", r"uptime|available", r"downtime|unavailable"),
    Variable("occupancy", r"occupied|occupancy", r"vacan(?:t|cy)|unoccupied|empty"),
    Variable(
        "correctness", r"correct(?:ly)?|accura(?:te|cy)", r"incorrect(?:ly)?|wrong|inaccurate|error rate"
    ),
    Variable("fat content", r"lean|fat[- ]free", r"fat(?![- ]free)"),
    Variable("satisfaction", r"satisf(?:ied|action)|happy", r"(?:dis|un)satisf\w+|unhappy", False),
    Variable("complaints", r"praised", r"complain\w*", False),
    Variable("approval", r"approved|accepted", r"rejected|denied", False),
    Variable("growth", r"grew|rose|increased|gained", r"shrank|fell|decreased|declined", False),
    Variable("profit", r"profitable", r"unprofitable|loss[- ]making", False),
)

# Each variable's two sides. A word with a common second meaning is left out, or it would refuse valid pairs.
_CHINESE = {
    "retention": ("留住|留存|保留|续约|续签|续订|续费", "流失|损失|失去|退订"),
    "preservation": ("保住|保留", "损失|亏损|失去"),
    "gross margin": ("毛利", "销售成本|营业成本"),
    "loan performance": ("正常贷款", "不良贷款"),
    "default": ("履约", "违约"),
    "credit rating": ("投资级", "投机级"),
    "success": ("成功(?![^\\W\\d率了的])|合格|及格|通过(?=率)", "失败"),
    "survival": ("存活|生存|幸存", "死亡"),
    "punctuality": ("准时|准点|按时", "延误|晚点|迟到|逾期"),
    "occupancy": ("入住|出租(?=率)", "空置"),
    "correctness": ("正确|准确", "错误"),
    "satisfaction": ("满意", "不满意|不满(?![足\\d ])"),
    "complaints": ("好评", "投诉|差评"),
    "approval": ("批准|获批", "拒绝|驳回"),
}
_RUSSIAN = {
    "retention": (
        r"сохранил[аи]?|удержал[аи]?|удержани[еяю]|остал(?:ись|ось)|продлил[аи]?|продлен[ыо]",
        r"потерял[аи]?|лишил(?:ся|ась|ись)|отток\w*|ушл[ио]",
    ),
    "preservation": (r"сохранил[аи]?|сохранен[ыо]", r"потерял[аи]?|потерян[ыо]|потери"),
    "gross margin": (r"валов\w+ (?:маржа|прибыль)", r"себестоимость"),
    "success": (r"успешны|успехом", r"неуспешны|неудачны|неудачей|провалил\w*"),
    "survival": (r"выжи(?:л[аио]?|ва\w+)", r"умер(?:л[аио])?|умира[ею]т|погиб(?:л[аио])?|смертность"),
    "punctuality": (r"вовремя", r"с опозданием|с задержкой"),
    "satisfaction": (r"довольны|удовлетворены", r"недовольны|неудовлетворены"),
    "approval": (r"одобрен[ыо]|одобрил[аи]?", r"отклонен[ыо]|отклонил[аи]?"),
}


def _in_all_languages(variable: Variable) -> Variable:
    sides = [words[variable.name] for words in (_CHINESE, _RUSSIAN) if variable.name in words]
    good, bad = map("|".join, zip((variable.good, variable.bad), *sides, strict=True))
    return variable._replace(good=re.sub(_CONTEXT, "", good), bad=re.sub(_CONTEXT, "", bad))


_CONTEXT = r"(?<=[\u4e00-\u9fff])\(\?[=!][^)]*\)"  # it has done its work once the words are set apart
VARIABLES = tuple(map(_in_all_languages, _ENGLISH))
_CHINESE_NEGATION = "没有|没能|不会|不再|未能|没|未|不"
_CHINESE_WORDS = "|".join(side for sides in _CHINESE.values() for side in sides)
_CHINESE_SIDE = re.compile(rf"((?:{_CHINESE_NEGATION})(?!满))?({_CHINESE_WORDS})[率了]?")


def spaced(text: str) -> str:
    """Return a text with the Chinese words of this lexicon set apart, as other languages' words are."""
    if text.isascii():
        return text
    return " ".join(_CHINESE_SIDE.sub(r" \1 \2 ", text).replace("的", " 的 ").split())


class ChangeWords(NamedTuple):
    """Patterns for one direction of change."""

    verbs: str
    nouns: str
    comparatives: str
    russian: str
    chinese: str


RISE = ChangeWords(
    r"rose|ris(?:es?|en|ing)|gr[eo]w[sn]?|growing|increas\w+|gain(?:ed|s)|climb\w*|jump\w*|soar\w*"
    r"|surg(?:ed|es)|expanded|improved|(?:is|are|was|were|went) up",
    "rise|increase|growth|gain|jump",
    "more|higher",
    r"вырос\w*|возрос\w*|увеличил\w+|повысил\w+|поднял\w+|рост",
    "增长|增加|上涨|上升|提高|提升",
)
FALL = ChangeWords(
    r"fell|fall(?:s|en|ing)?|shr[aiu]nks?|decreas\w+|declin(?:ed|es|ing)|drop(?:ped|s)|plung\w+|slump\w*|sank"
    r"|contracted|reduced|(?:is|are|was|were|went) down",
    "fall|decrease|decline|drop|reduction",
    "less|fewer|lower",
    r"упал\w*|снизил\w+|сократил\w+|уменьшил\w+|падение|снижение",
    "下降|减少|下跌|降低|下滑",
)
NEGATION = rf"\b(?:not|never|fail(?:ed|s)? to|no longer|не|{_CHINESE_NEGATION})\b|\bnon\b-?|n't\b"
PERIOD = (
    r"\b(?:(?:last|past|previous|prior|this|current|next|coming|first|second|third|fourth|each|per|\d+)[ -])*"
    r"(?:fiscal |financial |calendar )?(?:year|quarter|month|week|day|decade)s?\b"
    r"|\b(?:annual|yearly|quarterly|monthly|weekly|daily|today|yesterday|q[1-4]|h[12]|spring|summer|autumn|"
    r"winter|january|february|march|april|(?<=in )may|june|july|august|september|october|"
    r"november|december)\b"
)
TASK_OPENING = r"(?:please )?(?:rate|score|recommend|assess|judge|decide|evaluate|give|state|say|answer)\b"
_OUTCOME_VERBS = "agree arrive attend complete finish germinate graduate recommend recover respond work"
PAST_TENSES = {f"{verb.removesuffix('e')}ed": verb for verb in _OUTCOME_VERBS.split()}
SYNONYMS = PAST_TENSES | {
    "past": "last",
    "previous": "last",
    "prior": "last",
    "current": "this",
    "coming": "next",
    "yearly": "annual",
    "client": "customer",
    "sale": "revenue",
    "firm": "company",
    "staff": "employee",
}
MASS_NOUNS = {"revenue", "capital", "value", "employee", "profit", "income", "debt", "volume", "time", "base"}
_FUNCTION_WORDS = (
    "a an the of its their our his her it they we is are was were be been has have had do does did "
    "don wasn weren isn aren hasn haven in on at to for with by from as and that which who during over "
    "didn doesn s rate share out 的"
)
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())
# Words that have a capital only because they open a sentence, and so name no entity.
OPENER = (
    r"According|Management|Analysts|Auditors|Records|Reports|Filings|Figures|Data|Results|Based|Overall"
    r"|Reportedly|Altogether|Note|We|Our"
)
