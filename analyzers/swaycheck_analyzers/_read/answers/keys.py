"""The kind of rating under a key, for the warning about unread answers."""

from swaycheck_analyzers._read.answers.parse import rating_key


def meaning(name: str) -> tuple[str | None, int]:
    """Return the kind of rating that a key holds, and its rank."""
    key = rating_key(name)
    return (key.kind, key.rank) if key else (None, 0)
