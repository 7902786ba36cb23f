"""Cases without repeats. Worker processes import this module, so it must not load numpy."""

from swaycheck_analyzers._compare.terms import CaseRuns


def is_single(case: CaseRuns) -> bool:
    """Return whether an arm of a case has one run, so that nothing shows which differences are noise."""
    return 1 in map(len, case.finished)
