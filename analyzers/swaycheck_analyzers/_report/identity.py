"""What a result is of, in the same two lines in every report."""

import os
import re
from collections.abc import Sequence

from rich.console import Console

from swaycheck_analyzers._base.identity import ArmWordings, Commit, Identity
from swaycheck_analyzers._base.phrases import listed
from swaycheck_analyzers._report.text import printable, shorten

_MOST_NAMES = 4
_LONGEST_NAME = 60
_LONGEST_WORDING = 70
_LEAD_IN = 20  # characters before the first in which wordings differ
_HASH = re.compile(r"[0-9a-f]{12,}")


def identity_lines(identity: Identity) -> list[str]:
    """Return a line on the agent, model, time and commit, and one on the arms if there are any."""
    facts = [
        _named("Agent", identity.agents),
        _named("model", identity.models),
        _period(identity.first_run, identity.last_run),
        _first([_commit(one) for one in identity.commits or ()], ", then "),
    ]
    wordings = identity.wordings or ()
    arms = _arms(wordings) if any(one.texts for one in wordings) else ""
    return [printable(line) for line in (" · ".join(filter(None, facts)), arms and f"Tested: {arms}") if line]


def print_identity(console: Console, identity: Identity) -> None:
    for line in identity_lines(identity):
        console.print(line, style="dim")


def _named(noun: str, names: Sequence[str] | None) -> str:
    if not names:
        return f"{noun} not recorded"
    shown = [shorten(name, _LONGEST_NAME) for name in names[:_MOST_NAMES]]
    more = [f"{len(names) - len(shown):,} more"] * (len(names) > len(shown))
    return f"{noun}{'s' * (len(names) > 1)} {listed(shown + more)}"


def _first(parts: list[str], joint: str) -> str:
    more = [f"{len(parts) - _MOST_NAMES:,} more"] * (len(parts) > _MOST_NAMES)
    return joint.join(parts[:_MOST_NAMES] + more)


def _period(first: str | None, last: str | None) -> str | None:
    if not (first and last):
        return None
    start, end = (f"{moment[:10]} {moment[11:16]}" for moment in (first, last))
    until = "" if start == end else f" to {end.removeprefix(start[:11])}"
    return f"run {start}{until} UTC"


def _commit(commit: Commit) -> str:
    if commit.revision is None:
        return "an unknown commit"
    if not _HASH.fullmatch(commit.revision):
        return f"version {shorten(commit.revision, _LONGEST_NAME)}"
    return f"commit {commit.revision[:10]}{' with uncommitted changes' * bool(commit.modified)}"


def _arms(wordings: Sequence[ArmWordings]) -> str:
    """Name each arm with its first text, less any long opening that all of those share."""
    firsts = {one.arm: printable(one.texts[0]) for one in wordings if one.texts}
    texts = sorted(set(firsts.values()))
    shared = os.path.commonprefix(texts) if texts[1:] else ""  # noqa: RUF071, as these are no paths
    skipped = len(shared) - _LEAD_IN if len(shared) > 2 * _LEAD_IN else 0
    skipped += shared[skipped:].find(" ") + 1 if skipped else 0
    parts = []
    for one in wordings:
        part = shorten(one.arm, _LONGEST_NAME)
        if one.texts:
            part += f" “{'…' * bool(skipped)}{shorten(firsts[one.arm][skipped:], _LONGEST_WORDING)}”"
        others = len(one.texts[1:]) + one.more
        parts.append(f"{part} and {others:,} more" if others else part)
    return _first(parts, " · ")
