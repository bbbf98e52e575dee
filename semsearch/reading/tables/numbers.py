"""Numbers and amounts as people write them, and the decimal mark that a column of them uses."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

MARKS = (".", ",")

_CURRENCY = (
    r"[A-Z]{0,2}\$|[¢£¥￥₠-⃀฿円元]|zł|Kč|kr\.?|Fr\.|Rs\.?|Rp|RM|Ft|lei|руб\.?|грн|"
    r"USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HUF|RUB|TRY|ZAR|KRW|SGD|HKD"
)
_CURRENCY_CODES = {"$": "USD", "US$": "USD", "€": "EUR", "£": "GBP"}
_SPACE = "[ \xa0\u202f\u2009]"
_PLAIN = re.compile(r"(?:0|-?[1-9]\d{0,14})", re.ASCII)
_CODE = re.compile(r"0\d+|\d{16,}|\+[\d ]{7,}", re.ASCII)  # postcodes, card numbers and phone numbers
_MAX_LENGTH = 50
_FROM_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}  # as typed in Chinese and Japanese


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    """Return the pattern of an amount whose thousands may be grouped by the other mark, a space or an apostrophe."""
    grouped = rf"[1-9]\d{{0,2}}(?:(?:[{other}'’]|{_SPACE})\d{{3}}){{1,4}}"
    if other == ",":
        grouped += r"|[1-9]\d?(?:,\d\d){1,4},\d{3}"  # lakhs and crores
    return re.compile(
        rf"(?P<sign>[-+−(])?(?:(?P<before>{_CURRENCY}){_SPACE}*(?P<inner_sign>[-−(])?)?"
        rf"(?=[{mark}]?\d)(?P<whole>0|[1-9]\d{{0,14}}|{grouped})?(?:[{mark}](?:(?P<fraction>\d+)|[-–]{{1,2}}))?"
        rf"(?P<exponent>[eE][-+]\d\d?)?(?:{_SPACE}?(?P<after>%|{_CURRENCY}))?(?P<end>[-)])?",
        re.ASCII,
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


class Amount(NamedTuple):
    """A number, with the digits after its decimal mark as typed, and its currency or "%"."""

    value: int | float
    fraction: str = ""
    unit: str | None = None


def parse_amount(text: str, mark: str) -> Amount | None:
    """Return the amount that a text is with this decimal mark, if it is one. `7.5%` is 0.075."""
    if _PLAIN.fullmatch(text):
        return Amount(int(text))
    if len(text) > _MAX_LENGTH:
        return None
    if not (match := _PATTERNS[mark].fullmatch(text if text.isascii() else text.translate(_FROM_FULL_WIDTH))):
        return None
    sign, before, inner_sign, whole, fraction, exponent, after, end = match.groups("")
    signs = (sign + inner_sign + end).replace("−", "-")
    if signs not in ("", "+", "-", "()") or (before and after):
        return None
    number = Decimal(f"{re.sub(r'[^0-9]', '', whole) or 0}.{fraction}{exponent}")
    number = number * (1 if signs in ("", "+") else -1) / (100 if after == "%" else 1)
    value = float(number) if fraction or exponent or after == "%" else int(number)
    return Amount(value, fraction, _CURRENCY_CODES.get(before or after, before or after or None))


def is_code(text: str) -> bool:
    """Return whether digits name something, and are no quantity."""
    return bool(_CODE.fullmatch(text))


def decimal_mark(texts: Sequence[str], separator: str | None) -> str | None:
    """Return the decimal mark of a column of numbers, or None where cells such as `1,234` could be read either way."""
    readings = [(text, parse_amount(text, "."), parse_amount(text, ",")) for text in texts]
    points = sum(bool(point and not comma) for _, point, comma in readings)
    commas = sum(bool(comma and not point) for _, point, comma in readings)
    doubtful = [(text, point, comma) for text, point, comma in readings if point and comma and point != comma]
    if not doubtful or points != commas:
        return "." if points >= commas else ","
    if points or len(marks := {"," if comma.fraction else "." for _, _, comma in doubtful}) > 1:
        return None
    if all(point.unit in ("USD", "GBP") for _, point, _ in doubtful):
        return "."
    # No number format gives both 500 and the decimals 1.200, so these zeros belong to thousands.
    is_grouped = any(point and point == comma for _, point, comma in readings) and any(
        (point.fraction or comma.fraction).endswith("0") for _, point, comma in doubtful
    )
    # Spreadsheets put semicolons between cells where the comma is the decimal mark.
    usual = "," if separator == ";" else "."
    if usual not in marks:
        return usual if is_grouped else None
    return "." if usual == "." and not is_grouped and not any(point.unit == "EUR" for _, point, _ in doubtful) else None


def looks_like_numbering(amounts: Sequence[Amount], mark: str, separator: str | None) -> bool:
    """Return whether the digits after the mark count on their own, as in the version after 3.9 or the list 3,10."""
    if any(amount.unit or amount.fraction.startswith("0") for amount in amounts):
        return False
    dotted = {amount for amount in amounts if amount.fraction}
    if mark == separator and len({len(amount.fraction) for amount in dotted}) > 1:
        return any(amount.fraction.endswith("0") for amount in dotted)
    ninths = {int(amount.value) for amount in dotted if amount.fraction == "9"}
    has_tenth = any(amount.fraction == "10" and int(amount.value) in ninths for amount in dotted)
    return has_tenth or len({amount.value for amount in dotted}) < len(dotted)
