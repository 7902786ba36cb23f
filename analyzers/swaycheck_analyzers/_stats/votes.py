"""What correlated votes are worth."""

import math
from dataclasses import dataclass

from swaycheck_analyzers._problems import InputError

MOST_AGENTS = 100_000


def effective_opinions(agents: float, rho: float) -> float | None:
    """n / [1 + (n − 1)ρ]: how many independent errors would leave the mean with the same variance.

    None where the errors cancel altogether, which no finite number of independent ones can match.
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

    def chance_of(self, right: int) -> float:
        """The probability that exactly `right` agents are right."""
        shared = self.accuracy * (right == self.agents) + (1 - self.accuracy) * (right == 0)
        return self.rho * shared + (1 - self.rho) * _binomial(self.agents, right, self.accuracy)

    @property
    def majority_accuracy(self) -> float:
        """A tie is settled by a fair coin."""
        wins = math.fsum(self.chance_of(right) for right in range(self.agents // 2 + 1, self.agents + 1))
        tie = 0 if self.agents % 2 else self.chance_of(self.agents // 2)
        return min(wins + tie / 2, 1.0)

    @property
    def n_eff(self) -> float:
        return self.agents / (1 + (self.agents - 1) * self.rho)

    @property
    def mean_variance(self) -> float:
        """The variance of the share of agents that are right."""
        return self.accuracy * (1 - self.accuracy) / self.n_eff


def _binomial(trials: int, successes: int, chance: float) -> float:
    if chance in {0, 1}:
        return float(successes == trials * chance)
    failures = trials - successes
    ways = math.lgamma(trials + 1) - math.lgamma(successes + 1) - math.lgamma(failures + 1)
    return math.exp(ways + successes * math.log(chance) + failures * math.log1p(-chance))
