"""What a result is of: the agent, the model, what was varied, when, and at which commit."""

from collections.abc import Iterable
from datetime import UTC, datetime

import msgspec


class Commit(msgspec.Struct, frozen=True):
    """The state of the agent's code when runs were made."""

    revision: str | None = None  # a git commit's full hash, or the version that a service's traces state
    modified: bool | None = None  # whether the work tree differed from it


class ArmWordings(msgspec.Struct, frozen=True):
    """What set one arm apart, as the study or the table of pairs declares it. Never a recorded prompt."""

    arm: str
    texts: tuple[str, ...] = ()  # the first few of its wordings, or its declared changes
    more: int = 0  # how many others it had


class Identity(msgspec.Struct, frozen=True, kw_only=True):
    """What identifies a result. It comes from the runs and their manifest alone, and unknown is None."""

    agents: tuple[str, ...] | None = None
    models: tuple[str, ...] | None = None
    wordings: tuple[ArmWordings, ...] | None = None
    first_run: str | None = None  # when it began, in ISO 8601 and UTC
    last_run: str | None = None
    commits: tuple[Commit, ...] | None = None  # several if the code moved on; one may be unknown


UNKNOWN = Identity()


def identity_of(
    *,
    agents: Iterable[str | None],
    models: Iterable[str | None],
    starts_ns: Iterable[int | None],
    commits: Iterable[Commit],
) -> Identity:
    """Return the identity of runs, given what each shows. Commits keep their order."""
    starts = [start for start in starts_ns if start and 0 < start < 2**64]  # OTLP's range
    distinct = tuple(dict.fromkeys(commits))
    return Identity(
        agents=tuple(sorted(filter(None, set(agents)))) or None,
        models=tuple(sorted(filter(None, set(models)))) or None,
        first_run=_time(min(starts)) if starts else None,
        last_run=_time(max(starts)) if starts else None,
        commits=distinct if any(one.revision for one in distinct) else None,
    )


def _time(nanoseconds: int) -> str:
    return datetime.fromtimestamp(nanoseconds // 10**9, UTC).isoformat()
