"""Calendar days in the daemon's time zone. One may have 23 or 25 hours, so seconds are never added."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from teamproto.errors import Refusal

ONE_DAY = timedelta(days=1)
_EARLIEST = date(1970, 1, 1)


def moment(day: date, time_of_day: str = "0:00") -> float:
    """A time that the day has twice is its first; one that the day skips comes that much later."""
    hour, minute = map(int, time_of_day.split(":"))
    return datetime.combine(day, time(hour, minute)).timestamp()


def parse(text: str, now: float) -> date:
    today, spelled = date.fromtimestamp(now), text.strip().lower()
    day = {"today": today, "yesterday": today - ONE_DAY}.get(spelled)
    if re.fullmatch(r"\d{4}-\d\d-\d\d", spelled):
        with suppress(ValueError):
            day = date.fromisoformat(spelled)
    if day is None or not _EARLIEST <= day <= today:
        raise Refusal(
            "unknown-day",
            f"{text!r} is not today or an earlier day.",
            f"Write today, yesterday or a date: teamctl report --day {today}",
        )
    return day
