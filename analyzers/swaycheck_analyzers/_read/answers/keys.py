"""What the keys of a structured answer mean."""

from functools import lru_cache
from typing import Any

from swaycheck_analyzers._read.answers.mentions import FINAL, LABELLED, QUALIFIED
from swaycheck_analyzers._read.dialects.values import words_in

FIELD = FINAL  # added to a key's rank, so that any structured field outranks any prose

_KEYS = {
    **dict.fromkeys(("score", "stars", "评分", "得分", "分数", "балл"), "score"),
    **dict.fromkeys(("rating", "grade", "评级", "оценка", "рейтинг"), "rating"),
    **dict.fromkeys(("recommendation", "建议", "投资建议", "рекомендация"), "recommendation"),
    **dict.fromkeys(
        ("decision", "verdict", "action", "signal", "stance", "结论", "决策", "решение"), "decision"
    ),
    **dict.fromkeys(("confidence", "certainty", "置信度", "信心", "уверенность"), "confidence"),
    **dict.fromkeys(
        ("citations", "citation", "sources", "references", "cited", "引用", "来源", "источники"), "cited"
    ),
    **dict.fromkeys(
        ("answer", "output", "result", "response", "report", "text", "content", "message"), "text"
    ),
    **dict.fromkeys(("summary", "conclusion", "analysis", "raw", "reply"), "text"),
}
_CITING_WORDS = ("source", "sources", "cited", "citation")
_OWN_WORDS = frozenset({"overall", "investment", "trade", "total", "my", "our", "recommended"})
_OTHERS_WORDS = frozenset({"analyst", "consensus", "previous", "prior", "credit", "max", "min", "relevance"})


@lru_cache(maxsize=2048)
def meaning(key: Any) -> tuple[str | None, int]:
    """What a key holds, and how surely that is the answer's own verdict."""
    words = words_in(str(key)[:100])
    if not words or not _OTHERS_WORDS.isdisjoint(words):
        return None, 0
    if words[0] == "confidence" and words[-1] in ("score", "level", "pct", "percent"):
        words = words[:1]
    elif words[-1] in ("ids", "urls", "used", "docs", "documents") and words[0] in _CITING_WORDS:
        words = ["cited"]
    kind = _KEYS.get(words[-1])
    if words[0] == "final":
        return kind, FIELD + FINAL
    own = _OWN_WORDS.issuperset(words[:-1])
    if kind == "decision" and not own:
        return None, 0
    is_plain = own and (kind != "decision" or words[-1] in ("decision", "verdict"))
    return kind, FIELD + (LABELLED if is_plain else QUALIFIED)
