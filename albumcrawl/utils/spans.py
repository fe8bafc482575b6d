"""Spans of time and moments, as users type them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

_NUMBER = r"\d+(?:\.\d+)?"
_SPAN = rf"({_NUMBER})(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:rs?|ours?)?|d(?:ays?)?)"
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def seconds(value: Any) -> Any:
    """A span such as `30m`, `1h30m` or `90`."""
    if not isinstance(value, str):
        return value
    text = value.lower().replace(" ", "")
    if not re.fullmatch(rf"(?:{_SPAN})+|{_NUMBER}", text):
        raise ValueError("write a span of time, such as 90s, 30m, 6h or 1d")
    spans = re.findall(_SPAN, text)
    return sum(float(number) * _UNITS[unit[0]] for number, unit in spans) if spans else text


def moment(since: str, zone: tzinfo | None = None) -> datetime:
    """A span before now, or a date or time in `zone`, which is by default this machine's."""
    try:
        if not since.isdigit():
            with suppress(ValueError, TypeError):
                return datetime.now(UTC) - timedelta(seconds=seconds(since))
        day = re.sub(r"^(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?", _iso_day, since.strip())
        at = datetime.fromisoformat(day)
        return at.replace(tzinfo=zone) if zone and not at.tzinfo else at.astimezone()
    except (ValueError, OverflowError):
        raise ValueError(f"takes a span such as 24h or 7d, or a date, not {since!r}") from None


def _iso_day(match: re.Match[str]) -> str:
    return f"{match[1]}-{match[2]:0>2}-{match[3]:0>2}"
