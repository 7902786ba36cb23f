"""Puts events, documents and prices on one time line. A bare date is a whole day, never its midnight."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec

from swaycheck_analyzers._audit.journal import TimeOrDay
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read.tables.table import Table

DAY_SECONDS = 86_400
_YEARS = range(1900, 2200)


class When(msgspec.Struct, frozen=True, gc=False):
    """A time or a date as it was given, and the span of Unix time in which it surely lies."""

    given: TimeOrDay
    day: date
    earliest: float
    latest: float


class Clock:
    """Reads times in the study's zone. If none is declared, all times must have a zone, or none may."""

    def __init__(self, zone: str | None = None, file: Path | None = None) -> None:
        try:
            self._zone: tzinfo | None = None if zone is None else ZoneInfo(zone.strip())
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InputError(
                f'{file}: there is no time zone "{zone}". Write one such as "America/New_York" or "UTC".'
            ) from None
        self._first_with_zone: dict[bool, str] = {}

    def when(self, given: TimeOrDay) -> When:
        """Place a time or a date on the time line. An hour that clocks repeat spans both readings."""
        zone = self._zone or UTC
        if not isinstance(given, datetime):
            start, end = (datetime.combine(given, hour, zone).timestamp() for hour in (time.min, time.max))
            return When(given, given, start, end)
        if given.tzinfo:
            day = (given.astimezone(zone) if self._zone else given).date()
            return When(given, day, given.timestamp(), given.timestamp())
        readings = [given.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1)]
        zoned = given.replace(tzinfo=zone) if self._zone else given
        return When(zoned, given.date(), min(readings), max(readings))

    def column(
        self, table: Table, column: str | None, *, hour: time | None = None, doubt_midnights: bool = False
    ) -> list[When | None]:
        """Read a column of times.

        `hour` is the time of day of its bare dates, where that is known. With `doubt_midnights` every
        midnight is a bare date, even among real times.
        """
        stamps = table.times(column)
        whole_days = _whole_days(stamps, table.values(column), every_midnight=doubt_midnights)
        all_days = all(is_day for stamp, is_day in zip(stamps, whole_days, strict=True) if stamp)
        known: dict[tuple[datetime, object, bool], When] = {}
        found: list[When | None] = []
        for index, stamp in enumerate(stamps):
            if stamp is None:
                found.append(None)
                continue
            key = (stamp, stamp.utcoffset(), whole_days[index])
            if key not in known:
                if stamp.year not in _YEARS:
                    raise table.error(index, column, f"the year {stamp.year} cannot be right. Correct it")
                given: TimeOrDay = stamp
                if whole_days[index]:
                    given = datetime.combine(stamp.date(), hour) if hour else stamp.date()
                self._require_one_clock(given if all_days else stamp, table.place(index))
                known[key] = self.when(given)
                if whole_days[index] and stamp.tzinfo:
                    known[key] = _also_in(known[key], stamp.tzinfo, hour)
            found.append(known[key])
        return found

    def _require_one_clock(self, given: TimeOrDay, place: str) -> None:
        self._first_with_zone.setdefault(isinstance(given, datetime) and given.tzinfo is not None, place)
        if self._zone is None and len(self._first_with_zone) > 1:
            raise InputError(
                f"mixed time zones: the time in {self._first_with_zone[True]} has a zone, and the one in "
                f"{self._first_with_zone[False]} has none, or is only a date. Say in the study where such "
                'times are, as in timezone = "America/New_York".'
            )


def _also_in(when: When, zone: tzinfo, hour: time | None) -> When:
    """Widen a date to span that day in `zone` too: its offset may be the exchange's, or a mere default."""
    start, end = (datetime.combine(when.day, hour or edge, zone).timestamp() for edge in (time.min, time.max))
    return When(when.given, when.day, min(when.earliest, start), max(when.latest, end))


def _whole_days(
    stamps: Sequence[datetime | None], cells: Sequence[object], *, every_midnight: bool
) -> list[bool]:
    """Return whether each time stands for a whole day.

    Spreadsheets and pandas write a date as its midnight, which would let a day's news in a day early.
    """
    midnights = [stamp is not None and stamp.time() == time.min for stamp in stamps]
    if every_midnight or all(
        midnight or stamp is None for stamp, midnight in zip(stamps, midnights, strict=True)
    ):
        return midnights
    return [
        midnight
        and stamp is not None
        and stamp.tzinfo is None
        and not (isinstance(cell, str) and ":" in cell)
        for stamp, midnight, cell in zip(stamps, midnights, cells, strict=True)
    ]
