"""What stops an analysis, and what only qualifies it."""

from dataclasses import dataclass


class InputError(ValueError):
    """Input that cannot be used. The message names the file, the place, the cause and the fix."""


@dataclass(frozen=True, slots=True)
class Notice:
    """One entry of a report's `warnings`."""

    code: str
    message: str
    bars_invariant: bool = False
