"""The English that the pair check knows. Whatever is not here leaves a pair unchecked."""

from typing import NamedTuple


class Variable(NamedTuple):
    """A measure, with patterns for its favourable and its adverse side."""

    name: str
    good: str
    bad: str
    exhaustive: bool = True  # every case is on one side or the other


VARIABLES = (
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

NEGATION = r"\b(?:not|never|fail(?:ed|s)? to|no longer)\b|\bnon\b-?|n't\b"
PERIOD = (
    r"\b(?:(?:last|past|previous|prior|this|current|next|coming|first|second|third|fourth|each|per|\d+)[ -])*"
    r"(?:fiscal |financial |calendar )?(?:year|quarter|month|week|day|decade)s?\b"
    r"|\b(?:annual|yearly|quarterly|monthly|weekly|daily|today|yesterday|q[1-4]|h[12]|spring|summer|autumn|"
    r"winter|january|february|march|april|(?<=in )may|june|july|august|september|october|"
    r"november|december)\b"
)
TASK_OPENING = r"(?:please )?(?:rate|score|recommend|assess|judge|decide|evaluate|give|state|say|answer)\b"
SYNONYMS = {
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
    "didn doesn s rate share out"
)
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())
# Words that have a capital only because they open a sentence, and so name no entity.
OPENER = (
    r"According|Management|Analysts|Auditors|Records|Reports|Filings|Figures|Data|Results|Based|Overall"
    r"|Reportedly|Altogether|Note|We|Our"
)
