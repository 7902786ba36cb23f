from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.judging import compare_wordings
from swaycheck_analyzers._read.runs.record import Run, RunSet

ARMS = ("positive", "negative")


def runs_of(repeats, fields, **common):
    """`fields(side, repeat)` gives a run's fields; side 0 is the positive arm."""
    return [
        Run(arm=arm, **common | fields(side, repeat))
        for side, arm in enumerate(ARMS)
        for repeat in range(repeats)
    ]


def steady(repeats=60, fields=lambda side, repeat: {}, **common):
    """Runs that are invariant, unless `fields` spoils them."""
    return runs_of(repeats, fields, score=3.0, **common)


def diff(runs, notices=(), **settings):
    return compare_wordings(
        RunSet(runs, list(notices)), DiffOptions(**{"scale": (1, 5), "permutations": 999} | settings)
    )


def codes(result):
    return [notice.code for notice in result.warnings]


def message(result, code):
    return next(notice.message for notice in result.warnings if notice.code == code)
