"""Times that may lack their hour or their zone, and which of two came first."""

from datetime import UTC, date, datetime, time, timedelta

from swaycheck_analyzers._audit.journal import Moment
from swaycheck_analyzers._read.tables.times import as_time

# Clocks on Earth run from 12 hours behind UTC to 14 ahead.
_MOST_BEHIND, _MOST_AHEAD = timedelta(hours=12), timedelta(hours=14)


def as_moment(value: object, day_first: bool | None = None) -> Moment:
    """A time, or a whole day. Raises ValueError for anything else.

    A midnight with no zone is a whole day, since spreadsheets and pandas write dates so.
    """
    moment = as_time(value, day_first)
    return moment if moment.tzinfo or moment.time() != time.min else moment.date()


def is_late(published: Moment, due: Moment) -> bool | None:
    """Whether `published` is after `due`; None if the answer depends on an hour or a zone that is not given.

    A bare date is a day on the other time's clock, and two times without zones are on one clock.
    """
    if not isinstance(published, datetime) or not isinstance(due, datetime):
        first, second = day_of(published), day_of(due)
        return None if first == second else first > second
    if (published.tzinfo is None) == (due.tzinfo is None):
        return published > due
    delay = _as_utc(published) - _as_utc(due)
    least, most = (_MOST_AHEAD, _MOST_BEHIND) if published.tzinfo is None else (_MOST_BEHIND, _MOST_AHEAD)
    if delay > least:
        return True
    return False if delay <= -most else None


def day_of(moment: Moment) -> date:
    """The date on the moment's own clock."""
    return moment.date() if isinstance(moment, datetime) else moment


def _as_utc(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
