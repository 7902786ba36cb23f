"""Locks between processes, which end with the process that holds them."""

import sys

if sys.platform != "win32":  # where a file that is open cannot be deleted anyway
    import fcntl


def set_lock(descriptor: int, *, held: bool) -> bool:
    """Take or release a file's lock without waiting. False means that someone else holds it."""
    if sys.platform != "win32":
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if held else fcntl.LOCK_UN)
        except OSError as error:  # a file system may have no locks
            return not isinstance(error, BlockingIOError)
    return True
