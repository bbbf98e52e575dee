"""Dates as people write them, and the order of day and month that a column of them uses."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone

from semsearch.filters.tree import typed

ANY_ORDER = ""  # of a date that can be read in only one way, whatever the column's order

_MONTH_NAMES = """
    january february march april may june july august september october november december
    januar februar märz april mai juni juli august september oktober november dezember
    janvier février mars avril mai juin juillet août septembre octobre novembre décembre
    enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
    gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre
    janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro
    januari februari maart april mei juni juli augustus september oktober november december
"""
_MONTHS = {
    name[:end]: number % 12 + 1
    for number, name in enumerate(_MONTH_NAMES.split())
    for end in (3, 4, None)
    if name[:end] != "jui"  # juin or juillet
}
_ZONE_HOURS = {
    "z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9,
    "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
}  # fmt: skip
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th|er|\.)?"
_MONTH = r"(?P<m>[a-zäçéû]{3,10})\.?"
_YEAR = r"(?P<y>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:[T:]|,? +| at | - )(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d)|(?= ?[ap]\.?m))"
    r"(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
    r"(?:[ \u202f]?(?P<half>[ap])\.?m\.?)?"
    rf" ?(?P<zone>{'|'.join(_ZONE_HOURS)})?(?:(?P<hours>[-+]\d\d?):?(?P<minutes>\d\d)?)?)?"
)
_LAYOUTS = [
    re.compile(rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?{layout}", re.ASCII | re.IGNORECASE)
    for layout in (
        rf"(?P<y>\d{{4}})[-/年](?P<m>\d\d?|[a-z]{{3,9}})[-/月](?P<d>\d\d?)日?{_TIME}",
        rf"(?P<first>\d\d?)(?P<mark>[-/])(?P<middle>\d\d?)(?P=mark){_YEAR}{_TIME}",
        rf"{_DAY}(?:[-/ ]| of | de |(?=[a-z]{{3}}\d{{4}})){_MONTH}(?:[-/]|,? | de |(?=\d{{4}})){_YEAR}{_TIME}",
        rf"{_MONTH}[-/ ]{_DAY}(?:[-/]|,? ){_YEAR}{_TIME}",
        rf"{_MONTH} +{_DAY}{_TIME} ?(?P<y>\d{{4}})",  # as Unix's date writes it
        # Short forms with dots, such as 1.2.10 and 2024.1.2, are versions.
        rf"(?=\d\d\.\d\d\.|.{{3,8}}(?:19|20)\d\d)(?P<first>\d\d?)(?P<mark>\.) ?(?P<middle>\d\d?)\. ?{_YEAR}\.?{_TIME}",
        rf"(?P<y>\d{{4}})\.(?= |\d\d\.\d\d) ?(?P<m>\d\d?)\. ?(?P<d>\d\d?)\.?{_TIME}",
    )
]
_LENGTHS = range(6, 60)
_TWO_DIGITS = re.compile(r"\d\d")


def parse_date(text: str) -> dict[str, str]:
    """Return each date that a text may be, in ISO form, by the order of its parts: "DMY", "MDY", "YMD" or any."""
    if len(text) not in _LENGTHS or not _TWO_DIGITS.search(text):
        return {}
    if typed(text).kind == "date":
        return {ANY_ORDER: text}
    match = next(filter(None, (layout.fullmatch(text) for layout in _LAYOUTS)), None)
    if not match:
        return {}
    parts = match.groupdict("")
    if "first" not in parts:
        candidates = {ANY_ORDER: (parts["y"], parts["m"], parts["d"])}
    else:
        first, middle, last = parts["first"], parts["middle"], parts["y"]
        candidates = {"DMY": (last, middle, first), "MDY": (last, first, middle)}
        if parts["mark"] == "-" and len(first) == len(last):
            candidates["YMD"] = first, middle, last
    dates = {}
    for order, (year, month, day) in candidates.items():
        with suppress(ValueError):
            dates[order] = _with_time(date(_year(year), _MONTHS.get(month.lower()) or int(month), int(day)), parts)
    return dates


def date_order(readings: Mapping[str, dict[str, str]]) -> str | None:
    """Return the order that a column's dates agree on, or None where some could still be read in two ways."""
    ordered = {text: dates for text, dates in readings.items() if dates and ANY_ORDER not in dates}
    possible = set.intersection(*map(set, ordered.values())) if ordered else set()
    if len(possible) == 1:
        return possible.pop()
    if possible and all("." in text[:3] for text in ordered):  # with dots, nearly everyone puts the day first
        return "DMY"
    return ANY_ORDER if all(len(set(dates.values())) == 1 for dates in ordered.values()) else None


def pick_date(dates: dict[str, str], order: str) -> str | None:
    """Return the date that a cell means in a column of this order, if it fits."""
    if order == ANY_ORDER or ANY_ORDER in dates:
        return next(iter(dates.values())) if len(set(dates.values())) == 1 else None
    return dates.get(order)


def _year(digits: str) -> int:
    year = int(digits)
    if len(digits) == 2 and 40 <= year < 70:
        raise ValueError("it is as likely a birth in the last century as a due date in this one")
    return year if len(digits) > 2 else year + (2000 if year < 40 else 1900)


def _with_time(day: date, parts: dict[str, str]) -> str:
    if not parts["hour"]:
        return day.isoformat()
    hour, zone = int(parts["hour"]), None
    if parts["half"] and hour <= 12:
        hour = hour % 12 + (12 if parts["half"].lower() == "p" else 0)
    if parts["zone"] or parts["hours"]:
        hours = _ZONE_HOURS.get(parts["zone"].lower(), 0) + int(parts["hours"] or 0)
        zone = timezone(timedelta(hours=hours, minutes=int(parts["hours"][:1] + (parts["minutes"] or "0"))))
    clock = time(hour, int(parts["minute"] or 0), int(parts["second"] or 0), int(parts["fraction"][:6].ljust(6, "0")))
    return datetime.combine(day, clock, zone).isoformat()
