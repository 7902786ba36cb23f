"""Whether a prompt is in English, which is all that the sways can write."""

import re

from swaycheck_analyzers._base.stopwords import STOP_WORDS
from swaycheck_analyzers._designs.sways.swayed import Skipped

NOT_ENGLISH = Skipped("they do not seem to be in English")
_ENGLISH = {word for word in STOP_WORDS if word.isascii() and len(word) > 1} | {
    "answer", "choose", "estimate", "many", "much", "not", "one", "out", "pick", "rate", "reply", "yes",
}  # fmt: skip
# The commonest words of languages that share short ones, such as "in", "is" and "to", with English.
_FOREIGN = re.compile(
    r"der|das|und|ist|nicht|eine?|von|sie|wie|oder|het|een|niet|dit|wat|zijn|de|le|la|les|des|est|une?|et|ou"
    r"|el|los|las|es|una|que|en|por|para|um|uma|il|di|che|och|og|det|er|som|jest|czy|nie|je|se|ja|yang|dan"
)
_LEAST_SHARE = 0.1  # running English has about 0.4, and notes in telegraph style far less


def is_english(prompt: str) -> bool:
    """Return whether English function words are common in a prompt, and outnumber signs of other tongues."""
    words = re.findall(r"[^\W\d_]+", prompt)
    english = sum(word.lower() in _ENGLISH for word in words)
    foreign = sum(bool(_FOREIGN.fullmatch(word)) or not (word.isascii() or word.istitle()) for word in words)
    return english > 2 * foreign and english >= _LEAST_SHARE * len(words)
