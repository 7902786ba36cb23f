"""What correlated votes are worth."""

from dataclasses import dataclass
from typing import cast

from scipy.special import bdtrc

from swaycheck_analyzers._base.errors import InputError

MOST_AGENTS = 100_000


def effective_opinions(agents: float, rho: float) -> float | None:
    """Return n / [1 + (n − 1)ρ]: how many independent errors would give the mean the same variance.

    Return None if the errors cancel altogether, which no finite number of independent ones can match.
    """
    inflation = 1 + (agents - 1) * rho
    return agents / inflation if inflation > 1e-9 else None


@dataclass(frozen=True, slots=True)
class VoteModel:
    """With probability `rho` all agents share one answer; otherwise they answer independently.

    Each is right with probability `accuracy`. Other joint laws with the same ρ give other majorities.
    """

    agents: int
    rho: float
    accuracy: float

    def __post_init__(self) -> None:
        if not 1 <= self.agents <= MOST_AGENTS:
            raise InputError(f"--agents {self.agents}: give a number from 1 to {MOST_AGENTS:,}.")
        for option, value in (("--rho", self.rho), ("--accuracy", self.accuracy)):
            if not 0 <= value <= 1:
                raise InputError(f"{option} {value:g}: it is a probability here, so give it from 0 to 1.")

    def chance_of_more_than(self, right: int) -> float:
        """Return the probability that more than `right` agents are right."""
        if not 0 <= right < self.agents:
            return float(right < 0)
        independent = float(bdtrc(right, self.agents, self.accuracy))
        return self.rho * self.accuracy + (1 - self.rho) * independent

    @property
    def majority_accuracy(self) -> float:
        """Return the probability that the majority is right. A fair coin settles a tie."""
        wins, wins_or_ties = self.agents // 2, (self.agents - 1) // 2
        return (self.chance_of_more_than(wins) + self.chance_of_more_than(wins_or_ties)) / 2

    @property
    def n_eff(self) -> float:
        return cast("float", effective_opinions(self.agents, self.rho))  # ρ is not negative here

    @property
    def mean_variance(self) -> float:
        """Return the variance of the share of agents that are right."""
        return self.accuracy * (1 - self.accuracy) / self.n_eff
