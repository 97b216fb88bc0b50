"""Finds the stretch of time that a question is about: "last Tuesday", "in March", "3 May 2023"."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

# Spelled out, because `calendar` gives the names in the system's language.
MONTHS = "january february march april may june july august september october november december"
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
COUNTS = "one two three four five six seven eight nine ten eleven twelve"
DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}
SEASON_STARTS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}

_MONTH_FORMS = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS.split())
_MONTH = rf"(?P<month>{_MONTH_FORMS}|sept)\b\.?"
_COUNT = rf"(?P<count>\d{{1,2}}|a|{'|'.join(COUNTS.split())})"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_THEN_YEAR = rf"(?:,?\s*(?:of\s+)?{_YEAR})"


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    phrase: str = ""


Span = tuple[date, date]


def _month_span(year: int, month: int, months: int = 1) -> Span:
    years_on, month_after = divmod(month - 1 + months, 12)
    return date(year, month, 1), date(year + years_on, month_after + 1, 1) - timedelta(days=1)


def _month_of(found: re.Match[str]) -> int:
    return [name[:3] for name in MONTHS.split()].index(found["month"][:3].lower()) + 1


def _latest(found: re.Match[str], today: date, in_year: Callable[[int], Span]) -> Span:
    """The year given, or else the latest one in which the span has begun."""
    if found["year"]:
        return in_year(int(found["year"]))
    span = in_year(today.year)
    if found[0].lower().startswith("last"):
        years = range(today.year, today.year - 3, -1)
        return next(span for span in map(in_year, years) if span[1] < today)
    return span if span[0] <= today else in_year(today.year - 1)


def _iso_day(found: re.Match[str], _today: date) -> Span:
    return (date.fromisoformat(found[0]),) * 2


def _named_day(found: re.Match[str], today: date) -> Span:
    month, day = _month_of(found), int(found["day"])
    return _latest(found, today, lambda year: (date(year, month, day),) * 2)


def _named_month(found: re.Match[str], today: date) -> Span:
    return _latest(found, today, lambda year: _month_span(year, _month_of(found)))


def _season(found: re.Match[str], today: date) -> Span:
    start = SEASON_STARTS[found["season"].lower()]
    return _latest(found, today, lambda year: _month_span(year, start, 3))


def _year(found: re.Match[str], _today: date) -> Span:
    return _month_span(int(found["year"]), 1, 12)


def _weekday(found: re.Match[str], today: date) -> Span:
    back = (today.weekday() - WEEKDAYS.split().index(found["weekday"].lower())) % 7 or 7
    return (today - timedelta(days=back),) * 2


def _ago(found: re.Match[str], today: date) -> Span:
    word = found["count"].lower()
    count = int(word) if word.isdecimal() else 1 if word == "a" else COUNTS.split().index(word) + 1
    days = DAYS_IN[found["unit"].lower()]
    middle, slack = today - timedelta(days=count * days), timedelta(days=days // 2)
    return middle - slack, middle + slack


def _this_or_last(found: re.Match[str], today: date) -> Span:
    back = int(found["which"].lower() == "last")
    monday = today - timedelta(days=today.weekday() + 7 * back)
    year, month = divmod(today.year * 12 + today.month - 1 - back, 12)
    return {
        "week": (monday, monday + timedelta(days=6)),
        "weekend": (monday + timedelta(days=5), monday + timedelta(days=6)),
        "month": _month_span(year, month + 1),
        "year": _month_span(today.year - back, 1, 12),
    }[found["unit"].lower()]


def _days_back(days: int) -> Callable[[re.Match[str], date], Span]:
    return lambda _found, today: (today - timedelta(days=days),) * 2


# The most exact forms come first. "May" and "March" are also verbs, so a month alone is not enough.
_FORMS = [
    (re.compile(rf"\b(?:{pattern})(?!\w)", re.IGNORECASE), read)
    for pattern, read in (
        (r"(?:19|20)\d\d-\d\d-\d\d", _iso_day),
        (rf"{_DAY}\s*(?:of\s+)?{_MONTH}{_THEN_YEAR}?", _named_day),
        (rf"{_MONTH}\s+(?:the\s+)?{_DAY}{_THEN_YEAR}?", _named_day),
        (rf"{_MONTH}{_THEN_YEAR}", _named_month),
        (rf"(?:in|during|last|this|of|since|early|late)\s+{_MONTH}{_THEN_YEAR}?", _named_month),
        (
            rf"(?:in|during|last|this)\s+(?:the\s+)?(?P<season>{'|'.join(SEASON_STARTS)})"
            rf"{_THEN_YEAR}?",
            _season,
        ),
        (rf"(?:in|during|of)\s+{_YEAR}", _year),
        (rf"(?:last|on)\s+(?P<weekday>{'|'.join(WEEKDAYS.split())})", _weekday),
        (
            rf"{_COUNT}\s+(?P<unit>day|week|month|year)s?\s+ago",
            _ago,
        ),
        (r"(?P<which>this|last)\s+(?P<unit>weekend|week|month|year)", _this_or_last),
        (r"day before yesterday", _days_back(2)),
        (r"yesterday|last night", _days_back(1)),
        (r"earlier today|this morning", _days_back(0)),
    )
]


def find_period(text: str, today: date) -> Period | None:
    for pattern, read in _FORMS:
        if found := pattern.search(text):
            try:
                return Period(*read(found, today), found[0])
            except ValueError:  # Such as 31 February.
                continue
    return None
