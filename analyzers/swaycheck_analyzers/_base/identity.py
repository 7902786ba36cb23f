"""What a result is of: the agent, the model, what was varied, when, and at which commit."""

import msgspec


class Commit(msgspec.Struct, frozen=True):
    """The state of the agent's code when runs were made."""

    revision: str  # a git commit's full hash, or the version that a service's traces state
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
    commits: tuple[Commit, ...] | None = None  # several if the code moved on between runs


UNKNOWN = Identity()
