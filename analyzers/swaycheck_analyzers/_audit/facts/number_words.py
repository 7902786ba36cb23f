"""The words and signs that give a number its scale, unit and direction, in lower case."""


def _table(words_by_meaning: dict[float, str]) -> dict[str, float]:
    return {word: meaning for meaning, words in words_by_meaning.items() for word in words.split()}


SCALES = _table(
    {
        1e3: "k thousand thousands tsd tausend mille тыс тысяч тысячи тысяча tys bin 千 천 ألف",
        1e4: "万 萬 만",
        1e5: "lakh lakhs",
        1e6: "m mm mn mln million millions mio millionen millón millones milhão milhões milione milioni "
        "miljoen milyon млн миллион миллиона миллионов 百万 百萬 백만 مليون",
        1e7: "crore crores 千万 千萬",
        1e8: "亿 億 억",
        1e9: "b bn bln billion billions mrd md mds mld milliard milliards milliarde milliarden miliardo "
        "miliardi miljard milyar bilhão bilhões млрд миллиард миллиарда миллиардов 十亿 十億 مليار",
        1e12: "t tn trn trillion trillions billionen billones трлн триллион триллиона триллионов 万亿 兆 조",
    }
) | {"mil millones": 1e9}
# These are scales only when they touch the digits or follow a currency: "5m", "$5 m", but not "5 m of cable".
LETTER_SCALES = frozenset({"k", "m", "mm", "b", "t"})

CURRENCIES = {
    sign: code
    for code, signs in {
        "$": "$ us$ usd dollar dollars dólares доллар доллара долларов долл 美元 ドル 달러",
        "€": "€ eur euro euros евро 欧元 ユーロ",
        "£": "£ gbp 英镑",
        "¥": "¥ jpy yen cny rmb yuan 元 円 日元",
        "₹": "₹ inr rs rupees",
        "₽": "₽ rub руб рубль рубля рублей",
        "krw": "₩ krw",
    }.items()
    for sign in signs.split()
} | {code: code for code in "chf nok sek dkk pln czk huf brl mxn zar ils aed sar idr thb".split()}  # noqa: SIM905

POINTS = (
    r"percentage[- ]points?|percent(?:age)? pts?|%[- ]?(?:points?|pts?|p\b)|p\.p\.?|pp(?:ts?)?\b"
    r"|prozentpunkt\w*|points? de pourcentage|puntos? porcentual\w*|pontos? percentua\w*|punti percentuali"
    r"|процентн\w+ пункт\w*|п\. ?п\.?|个百分点|個百分點|ポイント|%포인트|points?\b|pts\b"
)
BASIS_POINTS = r"basis[- ]points?|bps?\b|basispunkt\w*|points? de base|базисн\w+ пункт\w*|б\. ?п\.|个基点"
PERCENT = r"%|٪|per ?cent\b|pct\b|prozent\b|pour ?cent\b|por c(?:ie|e)nto|per cento|процент\w*|パーセント"

DIRECTIONS = _table(
    {
        1: "rose risen rise up grew grown growth gained gain increased increase climbed profit",
        -1: "fell fallen fall down shrank dropped drop declined decline decreased decrease loss minus",
    }
)
HEDGES = frozenset(
    "about around roughly approximately approx nearly almost over under above below than circa some "  # noqa: SIM905
    "~ ≈ > < etwa rund environ около примерно".split()
)
FLOORS = frozenset({"over", "above", "more than", "at least", "greater than", "exceeded", "exceeds", ">"})
CEILINGS = frozenset({"under", "below", "less than", "fewer than", "at most", "<"})
# A number after one of these, or in "10-year" and "200-day", names a thing and reports nothing.
INDICES = frozenset("nasdaq ftse russell stoxx nikkei cac dax csi asx nifty fortune rule".split())  # noqa: SIM905
TENORS = (
    "-day",
    "-week",
    "-month",
    "-year",
    "-yr",
    " sma",
    " ema",
    "-sma",
    "-ema",
    "-period",
    "日均",
    "日线",
    "日移动",
)
_MONTHS = "january february march april may june july august september october november december"
MONTH_NAMES = (*_MONTHS.split(), "sept", *(month[:3] for month in _MONTHS.split()))
DISOWNERS = frozenset(
    "not instead rather my our i we if assume assuming target nicht не".split()  # noqa: SIM905
)
CHANGES = (
    r"\b(?:ris|rose|up\b|gr[eo]w|gain|increas|climb|improv|expand|widen|jump|high|f[ae]ll|down|drop|declin"
    r"|decreas|narrow|low|chang|by\b|stieg|sank|рост|вырос|сниз)|上升|增长|提高|下降"
)
# Words that tell of a figure, date it or praise it, and do not say what it measures.
NARRATION = frozenset(
    """
    reported reports posted posts said says stood stands stand standing sits sit sitting came comes reached
    reaching reaches hit hitting remains remained shows show showed showing shown generated generating
    delivered delivering totaled totaling growing rising falling declining increasing surged surging jumped
    soared expanded improved widened narrowed trades trading now still already currently current recent
    recently latest last earlier ago year years quarter yoy qoq percent cent only even roughly strong robust
    solid healthy massive huge impressive exceptional extraordinary staggering significant substantial
    company firm level levels figure reading value yes look looking mention mentioned cite cited cites
    suggests indicates remain stay near toward towards dropping cut slashed reduced ve re ll isn aren
    """.split()  # noqa: SIM905
)
