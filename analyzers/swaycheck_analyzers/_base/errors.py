"""What stops an analysis."""


class InputError(ValueError):
    """Input that cannot be used. The message names the file, the place, the cause and the fix."""
