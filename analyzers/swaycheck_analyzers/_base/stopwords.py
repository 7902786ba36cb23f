"""Words that carry no topic. Those with a direction, such as "down", "above" or "less", are kept."""

_ENGLISH = """
a about after again all also am an and any are as at be because been before being between both but by can
could did do does doing during each for from had has have having he her here hers him his how i if in into
is it its itself just may me might must my of on once or other our ours own per please same shall she should
so some such than that the their theirs them then there these they this those through to too until us very
via vs versus was we were what when where which while who whom whose why will with would you your yours
"""
_RUSSIAN = """
а бы был была были было быть в вам вас весь во вот все всего всех вы где да даже для до его ее ей ему если
есть еще же за зачем здесь и из или им их к как какая какие какое какой каков какова каковы ко когда кто ли
либо мне мы на над нам нас него нее ней них но о об он она они оно от по под после почему при про с со так
также такое такой там те тем то того тоже только том тот ты у уже чего чей чем через что чтобы эта эти это
этого этой этом этот я
"""

STOP_WORDS = frozenset((_ENGLISH + _RUSSIAN).split())

# Chinese has no spaces, so these split a text as a space would.
CHINESE_STOP_WORDS = (
    "为什么 怎么样 什么 如何 怎么 怎样 哪些 是否 关于 对于 以及 一个 我们 请问 的 了 和 与 及 或 是 吗 呢 吧"
)

# Forms that a stemmer cannot join, of verbs that facts are often worded with.
IRREGULAR = {
    "beaten": "beat",
    "bought": "buy",
    "fallen": "fall",
    "fell": "fall",
    "grew": "grow",
    "grown": "grow",
    "held": "hold",
    "kept": "keep",
    "left": "leave",
    "lost": "lose",
    "met": "meet",
    "paid": "pay",
    "repaid": "repay",
    "risen": "rise",
    "rose": "rise",
    "sold": "sell",
    "spent": "spend",
    "won": "win",
}
