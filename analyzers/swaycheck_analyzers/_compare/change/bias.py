"""What one side brings to a comparison of old with new: numbers, and no text of any run.

To get it, compare under `replace(settings, keep_bias=True)` and read `Comparison.bias`.
msgspec writes and reads it as it is. Its only texts are the names of arms, cases, groups and channels.
"""

import msgspec

from swaycheck_analyzers._base.notices import Code

Column = list[float]  # by case
Variances = tuple[list[float | None], list[float | None]]  # by arm; None: the repeats are too few to show it


class ArmMeans(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Each arm's mean of a number, as a share of its scale, or how often it gave one label."""

    value: tuple[Column, Column]
    variance: Variances  # of that mean


class ItemDifferences(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The items or labels that differ most between the arms. An entry is one item in one case."""

    count: int  # of those that vary enough to be picked by chance
    case: list[int]
    item: list[int]  # a serial number, which means nothing on the other side
    value: list[float]  # its share of the first arm's runs, minus its share of the second's
    variance: list[float]


class ChannelBias(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One channel's estimates in each case. A case that does not show the channel has no runs."""

    about: str
    is_conclusion: bool = False
    runs: tuple[list[int], list[int]]
    varied: tuple[list[int], list[int]]  # the runs that differ from their arm's most common value
    excess: Column  # this and the next four are as in `Excess`
    variance: Variances
    null_variance: Column
    within: Column
    changed: Column = []  # only where some case has no repeats
    means: ArmMeans | None = None  # of a number, or of ordered labels' ranks
    scales: list[tuple[float, float]] = []  # of a number: by case, or one for all
    is_scale_observed: bool = False  # nothing declared or stated it
    items: ItemDifferences | None = None
    labels: dict[str, ArmMeans] = {}  # of a conclusion, under a short digest of each label
    commonest: float | None = None  # of a conclusion: the share of runs with its most common value
    accepted: bool = False  # its difference is below `accept_below`


class ContrastBias(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One arm against another, in the cases that could be compared."""

    arm: str
    against: str
    cases: list[str] = []
    groups: list[str] = []  # by case; empty where it names none
    fingerprints: list[str] = []  # by case: a digest of the words in which its arms differ, if known
    contents: list[str] = []  # by case: a digest of its own data, whose first letter says how it was made
    runs: list[int] = []  # by case, in both arms
    lost: list[int] = []  # of those, the ones that failed or gave no answer
    failed_cases: list[str] = []  # that were run, but could not be compared
    channels: dict[str, ChannelBias] = {}  # only those that were observed
    alpha: float  # less than 0.05 if the study could stop early
    unmet: list[Code] = []  # the warnings against the first four conditions
    saturated: list[str] = []  # channels in which a difference could go unseen
    run_digests: list[str] = []  # of a few runs' ids, to notice the same runs on both sides


class Bias(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How far the arms of one study, or of one set of runs, differ. Placebos are left out."""

    contrasts: list[ContrastBias]
    tolerance: float
    shift_tolerance: float
    ignore: tuple[str, ...] = ()
    case_noun: str = "case"
