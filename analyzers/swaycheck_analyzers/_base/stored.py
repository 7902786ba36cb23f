"""Rules for every file that swaycheck stores: it carries a format version, and is written whole."""

import os
import secrets
from functools import partial
from pathlib import Path

from swaycheck_analyzers._base.errors import InputError

DRAFTS = f".{'[0-9a-f]' * 16}.part"  # matches the names of files that are still being written


def refuse_newer(place: object, stated: object, known: int) -> None:
    """Raise InputError if the format that `place` states is later than the `known` one."""
    if isinstance(stated, int | float) and stated > known:
        raise InputError(
            f"{place} has format {stated:g}, from a newer swaycheck; this one reads up to format {known}. "
            "Upgrade swaycheck."
        )


def for_owner(path: str, flags: int) -> int:
    """Open a file that only its owner may read; for `open` as its `opener`."""
    return os.open(path, flags, 0o600)


def write_whole(
    target: Path, data: bytes, *, scratch: Path | None = None, durable: bool = False, mode: int = 0o600
) -> None:
    """Replace `target` in one step, so that a kill leaves the old content or the new.

    Args:
        target: The file to write.
        data: Its whole content.
        scratch: A folder on the same disk for the draft, if a leftover must not lie beside `target`.
        durable: Wait until the content is on the disk.
        mode: Who may read it, before the umask. By default only its owner.
    """
    draft = (scratch or target.parent) / f".{secrets.token_hex(8)}.part"
    try:
        with open(draft, "wb", opener=partial(os.open, mode=mode)) as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        error.filename = str(target)
        raise
    finally:
        draft.unlink(missing_ok=True)
