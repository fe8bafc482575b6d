"""Times as Chinese sites print them. One with no zone is China Standard Time."""

import re
import unicodedata
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

CHINA = timezone(timedelta(hours=8))

_CLOCK = (
    r"(?:[ T,]{0,3}(?:(?:星期|周). ?)?(上午|下午|晚上)? ?(\d{1,2})[:时時](\d\d)(?:[:分](\d\d))?)?"
)
_ZONE = r"(?:\.\d+)? ?(Z\b|[+-]\d\d:?\d\d\b)?"
_FULL = re.compile(
    rf"(?<!\d)((?:19|20)\d\d) ?[-/.年 ] ?(\d\d?) ?[-/.月] ?(\d\d?) ?[日号]?{_CLOCK}{_ZONE}"
)
_YEARLESS = re.compile(rf"(?<![\d.])(\d\d?)[-/月](\d\d?)(?![-/\d])日?{_CLOCK}")
_DAY_WORD = re.compile(rf"(今天|昨天|前天){_CLOCK}")
_AGO = re.compile(r"(\d{1,4}|半) ?[个個]?(秒|分[钟鐘]?|小[时時]|天|周|週|月|年)前")
_DAYS_BACK = {"今天": 0, "昨天": 1, "前天": 2}
_SECONDS = {"秒": 1, "分": 60, "小": 3600, "天": 86400, "周": 604800, "週": 604800}
_SECONDS |= {"月": 30 * 86400, "年": 365 * 86400}


class Found(NamedTuple):
    at: datetime
    #: 0 for a day, 1 for a minute, 2 for a second.
    precision: int


def absolute(text: str) -> Found | None:
    """The first date with a year in `text`."""
    for match in _FULL.finditer(_plain(text)):
        year, month, day, *clock, zone = match.groups()
        try:
            found = _at(datetime(int(year), int(month), int(day), tzinfo=CHINA), *clock)
            if zone and found.precision:
                return found._replace(
                    at=found.at.replace(tzinfo=datetime.strptime(zone, "%z").tzinfo)
                )
        except ValueError:
            continue
        return found
    return None


def instant(text: str) -> datetime | None:
    """As `absolute`, less its precision."""
    found = absolute(text)
    return found.at if found else None


def parse(text: str | None, now: datetime) -> datetime | None:
    """A time in any spelling. `now` is when the page was served."""
    text, now = _plain(text or ""), now.astimezone(CHINA)
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    if found := absolute(text):
        return found.at
    if re.search("刚刚|剛剛", text):
        return now
    if match := _AGO.search(text):
        count = 0.5 if match[1] == "半" else int(match[1])
        return now - timedelta(seconds=min(count * _SECONDS[match[2][0]], 100 * _SECONDS["年"]))
    try:
        if match := _DAY_WORD.search(text):
            return _at(today - timedelta(days=_DAYS_BACK[match[1]]), *match.groups()[1:]).at
    except ValueError:
        return None
    if (match := _YEARLESS.search(text)) and not re.search(r"\d{4}", text):
        for year in range(now.year, now.year - 5, -1):  # the latest such day that has begun
            try:
                day = today.replace(year=year, month=int(match[1]), day=int(match[2]))
                if day <= today:
                    return _at(day, *match.groups()[2:]).at
            except ValueError:
                continue
    return None


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


def _at(day: datetime, *clock: str | None) -> Found:
    half, hour, minute, second = clock
    if hour is None:
        return Found(day, 0)
    hours = int(hour) + (12 if half in ("下午", "晚上") and int(hour) < 12 else 0)
    return Found(
        day.replace(hour=hours, minute=int(minute or 0), second=int(second or 0)), 1 + bool(second)
    )
