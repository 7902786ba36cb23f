"""The libraries that are in use and that one of our patches does not fit."""

from swaycheck._record.guard import warn_once

libraries: set[str] = set()


def note_unpatched(module: str, missing: str) -> None:
    """Note that calls through a module's library may go unseen, and say so once."""
    library = module.partition(".")[0]
    libraries.add(library)
    warn_once(
        f"unpatched {library}",
        f"this release of {library} cannot be traced whole ({missing}), so some of its calls may go "
        "unrecorded, and these runs cannot pass `seen`. "
        "See docs/reference/integrations.md for the releases tested.",
    )
