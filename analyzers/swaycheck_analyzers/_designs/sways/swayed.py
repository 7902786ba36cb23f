"""What a sway makes of a prompt."""

import msgspec


class Swayed(msgspec.Struct, frozen=True, omit_defaults=True):
    """A prompt with one change that keeps its meaning."""

    prompt: str
    options: dict[str, str] = {}  # by each option's new mark, such as "B", the mark that it had before


class Skipped(msgspec.Struct, frozen=True):
    """A prompt that a sway cannot change safely."""

    reason: str  # completes "12 prompts were skipped: ..."
