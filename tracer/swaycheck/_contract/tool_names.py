"""What a tool's name says about it, for the mitigations and the readers alike."""

import re

# A tool with one of these in its name acts, and does not merely look.
CHANGING_VERBS = frozenset(
    {
        *("add", "append", "book", "cancel", "click", "create", "delete", "edit", "execute", "insert"),
        *("place", "publish", "remove", "replace", "run", "save", "send", "set", "sql", "submit"),
        *("update", "upload", "write"),
    }
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\da-zA-Z_]+")


def words_in(name: str) -> list[str]:
    """Return the words of a name in snake_case or camelCase, in lower case."""
    return [part.lower() for part in _WORD.findall(name)]
