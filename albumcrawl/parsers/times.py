"""Times as sites and feeds print them. One with no zone is China Standard Time."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone
from typing import NamedTuple
from zoneinfo import ZoneInfo

CHINA = timezone(timedelta(hours=8))

_MONTH_NAMES = (
    "jan january januar janvier enero janeiro gennaio 一月",
    "feb february februar février febrero fevereiro febbraio 二月",
    "mar march märz mars marzo março 三月",
    "apr april avril abril aprile 四月",
    "may mai mayo maio maggio 五月",
    "jun june juni juin junio junho giugno 六月",
    "jul july juli juillet julio julho luglio 七月",
    "aug august août agosto 八月",
    "sep sept september septembre septiembre setembro settembre 九月",
    "oct october oktober octobre octubre outubro ottobre 十月",
    "nov november novembre noviembre novembro 十一月",
    "dec december dezember décembre diciembre dezembro dicembre 十二月",
)
_MONTHS = {name: n for n, names in enumerate(_MONTH_NAMES, 1) for name in f"{names} {n}月".split()}
#: Hours east of Greenwich. CST depends on who is writing.
_ZONES = {
    "z": 0, "ut": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "msk": 3, "hkt": 8,
    "sgt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "edt": -4, "est": -5, "cdt": -5,
    "mdt": -6, "mst": -7, "pdt": -7, "pst": -8,
}  # fmt: skip
#: The zones whose names do not say whether it is summer.
_REGIONS = {
    "et": "America/New_York", "ct": "America/Chicago", "mt": "America/Denver",
    "pt": "America/Los_Angeles",
}  # fmt: skip
_NUMERALS = str.maketrans("〇○零一二三四五六七八九", "000123456789")

# The patterns are for text in lower case.
_CLOCK = (
    r"(?:[ t,|·@-]{0,3}(?:at |\(?(?:星期|周).\)? ?)?(?P<half>[上中下]午|晚上|凌晨)? ?"
    r"(?P<hour>\d\d?)[:时時点](?P<minute>\d\d)(?:[:分](?P<second>\d\d)(?:\.\d+)?)?"
    r"(?: ?(?P<meridiem>[ap])\.?m\b\.?)?"
    rf" ?(?P<zone>(?:{'|'.join([*_ZONES, *_REGIONS])}|cst)\b)?"
    # 09:00-11:30 is a span of time.
    r"(?P<offset> ?(?:\+|(?(second)-|(?(zone)-|(?<=t\d\d:\d\d)-)))\d\d?(?::?\d\d)?(?![\d:]))?)?"
)
_YEAR, _DAY = r"(?P<year>(?:19|20)\d\d)", r"(?P<day>\d\d?)"
_NAME = r"(?P<month>[a-zà-ü]{3,10}|[\d一二三四五六七八九十]{1,2}月)\.?"
_DATES = [
    re.compile(pattern + _CLOCK)
    for pattern in (
        rf"(?<!\d){_YEAR} ?[-/.年년 ] ?(?P<month>\d\d?) ?[-/.月월] ?{_DAY}(?: ?[日号일])?",
        rf"(?<![a-z]){_NAME} {_DAY}(?:st|nd|rd|th)?(?:, ?| ){_YEAR}(?!\d)",
        rf"(?<![\d:]){_DAY}(?:st|nd|rd|th|\.)?(?: of | de |[ -]){_NAME}(?: de |,? |-){_YEAR}(?!\d)",
        rf"(?<![\d.]){_DAY}(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark){_YEAR}(?!\d)",
    )
]
_ANY_YEAR = re.compile(_YEAR)
_SPELLED = re.compile(r"([一二][〇○零一二三四五六七八九]{3})年([一-龥]{1,2})月([一-龥]{1,3})日")
_C_STYLE = re.compile(r"\b([a-z]{3} \d\d?) (\d\d:\d\d:\d\d(?: [a-z]{3}| [+-]\d{4})?) (\d{4})\b")
_YEARLESS = re.compile(rf"(?<![\d.])(?P<month>\d\d?)[-/月]{_DAY}(?![-/\d])日?{_CLOCK}")
_DAYS_BACK = {"今天": 0, "昨天": 1, "前天": 2, "today": 0, "yesterday": 1}
_DAY_WORD = re.compile(rf"(?P<word>{'|'.join(_DAYS_BACK)})(?!是){_CLOCK}")
_SECONDS = {
    "秒": 1, "分": 60, "小": 3600, "天": 86400, "周": 604800, "週": 604800, "月": 30 * 86400,
    "年": 365 * 86400, "sec": 1, "min": 60, "hour": 3600, "day": 86400, "week": 604800,
}  # fmt: skip
_AGO = re.compile(
    rf"(\d{{1,4}}|半) ?[个個]?({'|'.join(_SECONDS)})(?:[钟鐘时時]?前|[a-z]{{0,4}} ago)"
)


class Found(NamedTuple):
    at: datetime
    #: 0 for a day, 1 for a minute, 2 for a second.
    precision: int
    #: Whether the text gave the zone.
    is_zoned: bool = False
    #: The words before it, back to the previous date, in lower case.
    label: str = ""


def every(text: str, western: bool = False) -> Iterator[Found]:
    """The dates with a year in `text`, in order. To a `western` writer, CST is Chicago's time."""
    text = _plain(text)
    if not _ANY_YEAR.search(text):
        return
    end = 0
    matches = (match for pattern in _DATES for match in pattern.finditer(text))
    for match in sorted(matches, key=lambda match: match.start()):
        if match.start() >= end and (found := _dated(match, western)):
            yield found._replace(label=text[end : match.start()])
            end = match.end()


def absolute(text: str, western: bool = False) -> Found | None:
    """The first date with a year in `text`."""
    return next(every(text, western), None)


def instant(text: str, western: bool = False) -> datetime | None:
    """As `absolute`, but only the time itself."""
    found = absolute(text, western)
    return found.at if found else None


def month(name: str) -> int:
    """The number of a month, from its name or its figures, or else 0."""
    return int(name) if name.isdecimal() else _MONTHS.get(name.lower().lstrip("0"), 0)


def unix(text: str) -> datetime | None:
    """A Unix time, in seconds or milliseconds."""
    is_one = re.fullmatch(r"1\d{9}(?:\d{3})?", text)
    return datetime.fromtimestamp(int(text[:10]), UTC) if is_one else None


def parse(text: str | None, now: datetime) -> datetime | None:
    """A time in any spelling. `now` is when the page was served."""
    text, now = _plain(text or ""), now.astimezone(CHINA)
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    if at := unix(text):
        return at.astimezone(CHINA)
    if found := absolute(text):
        return found.at
    if re.search("刚刚|剛剛|just now", text):
        return now
    if match := _AGO.search(text):
        count = 0.5 if match[1] == "半" else int(match[1])
        return now - timedelta(seconds=min(count * _SECONDS[match[2]], 100 * _SECONDS["年"]))
    try:
        if match := _DAY_WORD.search(text):
            return _at(today - timedelta(days=_DAYS_BACK[match["word"]]), match).at
    except ValueError:
        return None
    if (match := _YEARLESS.search(text)) and not re.search(r"\d{4}", text):
        for year in range(now.year, now.year - 5, -1):  # the latest such day that has begun
            try:
                day = today.replace(year=year, month=int(match["month"]), day=int(match["day"]))
                if day <= today:
                    return _at(day, match).at
            except ValueError:
                continue
    return None


def _plain(text: str) -> str:
    """In lower case and ASCII digits, with the year before the time of day."""
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    text = _SPELLED.sub(lambda date: "{}年{}月{}日".format(*map(_digits, date.groups())), text)
    return _C_STYLE.sub(r"\1 \3 \2", text)


def _digits(numeral: str) -> str:
    tens, ten, units = numeral.translate(_NUMERALS).partition("十")
    return f"{tens or 1}{units or 0}" if ten else tens


def _dated(match: re.Match[str], western: bool) -> Found | None:
    day, number = int(match["day"]), month(match["month"])
    if match.groupdict().get("mark") in ("/", "-"):  # 5/3/2024 is in March or in May
        if day != number and max(day, number) <= 12:
            return None
        number, day = sorted((day, number))
    try:
        return _at(datetime(int(match["year"]), number, day, tzinfo=CHINA), match, western)
    except ValueError:
        return None


def _at(day: datetime, clock: re.Match[str], western: bool = False) -> Found:
    if clock["hour"] is None:
        return Found(day, 0)
    hour = int(clock["hour"])
    if clock["meridiem"] == "p" or clock["half"] in ("下午", "晚上"):
        hour = hour % 12 + 12
    elif hour == 12 and (clock["meridiem"] or clock["half"] == "凌晨"):
        hour = 0
    at = day.replace(hour=hour, minute=int(clock["minute"]), second=int(clock["second"] or 0))
    if offset := re.fullmatch(r" ?([+-])(\d\d??):?(\d\d)?", clock["offset"] or ""):
        east = int(f"{offset[1]}1") * (int(offset[2]) + int(offset[3] or 0) / 60)
    elif region := _REGIONS.get(clock["zone"]):
        east = (at.replace(tzinfo=ZoneInfo(region)).utcoffset() or timedelta()) / timedelta(hours=1)
    else:
        east = _ZONES.get(clock["zone"], -6 if western and clock["zone"] else 8)
    at = at.replace(tzinfo=timezone(timedelta(hours=east)))
    return Found(at, 1 + bool(clock["second"]), bool(offset or clock["zone"]))


def is_a_day(at: datetime) -> bool:
    """Whether a page gave only the day, and no time."""
    return at.timestamp() % 86400 == 86400 - 8 * 3600  # midnight in China
