"""Times as a person would say them."""

from datetime import datetime

from nestdesktop.base.text import day_text


def friendly_day(time: datetime, now: datetime) -> str:
    days = (now.astimezone().date() - time.astimezone().date()).days
    return {0: "Today", 1: "Yesterday"}.get(days) or day_text(time)


def friendly_time(time: datetime, now: datetime) -> str:
    return f"{friendly_day(time, now)}, {time.astimezone():%H:%M}"
