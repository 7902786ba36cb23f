"""Times that may lack their hour or their zone, and which of two came first."""

from datetime import UTC, date, datetime, time, timedelta

from swaycheck_analyzers._audit.journal import TimeOrDay
from swaycheck_analyzers._read.tables.times import as_time, is_day_first

# Clocks on Earth run from 12 hours behind UTC to 14 ahead.
_MOST_BEHIND, _MOST_AHEAD = timedelta(hours=12), timedelta(hours=14)


def as_time_or_day(value: object, day_first: bool | None = None) -> TimeOrDay:
    """Return a time, or a date for a whole day. Raise ValueError for anything else.

    A midnight with no zone is a whole day, since spreadsheets and pandas write dates so.
    """
    stamp = as_time(value, is_day_first([value]) if day_first is None else day_first)
    return stamp if stamp.tzinfo or stamp.time() != time.min else stamp.date()


def is_late(published: TimeOrDay, due: TimeOrDay) -> bool | None:
    """Return whether `published` is after `due`, or None if that depends on a missing hour or zone.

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


def day_of(when: TimeOrDay) -> date:
    """Return the date in the time's own zone."""
    return when.date() if isinstance(when, datetime) else when


def _as_utc(when: datetime) -> datetime:
    return when if when.tzinfo else when.replace(tzinfo=UTC)
