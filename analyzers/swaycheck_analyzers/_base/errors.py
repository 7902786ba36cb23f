"""What stops an analysis."""

import errno

_REMEDIES = {
    errno.ENOSPC: "Free some space on the disk",
    errno.EDQUOT: "Free some space on the disk",
    errno.EFBIG: "Raise the limit on a file's size (`ulimit -f`)",
    errno.EMFILE: "Raise the limit on open files (`ulimit -n`), or lower a study's `concurrency`",
    errno.ENFILE: "Close other programs' files, or lower a study's `concurrency`",
}


class InputError(ValueError):
    """Input that cannot be used. The message names the file, the place, the cause and the fix."""


def shortage(error: BaseException | None) -> str | None:
    """Return the cause and the remedy, if the error is that the machine ran out of disk or file handles."""
    if not isinstance(error, OSError) or error.errno not in _REMEDIES:
        return None
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror}. {_REMEDIES[error.errno]}"
