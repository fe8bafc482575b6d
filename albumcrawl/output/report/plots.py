"""Plots and tables as HTML and inline SVG. All text from the data is escaped here."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from html import escape
from itertools import accumulate
from typing import Any, NamedTuple

from albumcrawl.redact import without_secrets
from albumcrawl.utils import wording

WIDTH, HEIGHT = 440, 170
LEFT, TOP, BOTTOM = 52, 10, 22


class Link(NamedTuple):
    text: Any
    url: Any


def text(value: Any) -> str:
    if isinstance(value, Link):
        safe = str(value.url).startswith(("http://", "https://"))
        label = text(value.text or value.url)
        return f'<a href="{text(value.url)}" rel="noreferrer">{label}</a>' if safe else label
    if isinstance(value, list):
        return ", ".join(map(text, value))
    shown = f"{value:,}" if isinstance(value, int) else without_secrets(str(value))
    return "" if value is None else escape(wording.printable(shown))


def card(title: str, body: str, note: str = "", wide: bool = False) -> str:
    if not body:
        return ""
    note = f'<p class="note">{text(note)}</p>' if note else ""
    return f'<figure class="{"wide" * wide}"><h3>{text(title)}</h3>{body}{note}</figure>'


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    body = "".join(f"<tr>{''.join(f'<td>{text(cell)}' for cell in row)}" for row in rows)
    return body and f"<table><tr>{''.join(f'<th>{text(name)}' for name in header)}{body}</table>"


def bars(values: Sequence[tuple[Any, float]], show: Callable[[Any], str] = text) -> str:
    most = max((value for _, value in values), default=0) or 1
    rows = "".join(
        f'<span title="{text(label)}">{text(label)}</span>'
        f'<div><i style="width:{100 * value / most:.1f}%"></i></div><b>{show(value)}</b>'
        for label, value in values
    )
    return rows and f'<div class="bars">{rows}</div>'


def histogram(counts: Sequence[tuple[float, int]], step: float) -> str:
    """One column for each `step` from the least value to the greatest."""
    if not counts:
        return ""
    low, high = min(counts)[0], max(counts)[0]
    most, span = max(count for _, count in counts), high - low + step
    width = (WIDTH - LEFT) * step / span
    columns = "".join(
        f'<rect x="{_x((value - low) / span):.1f}" y="{_y(count / most):.1f}" '
        f'width="{width * 0.85:.1f}" height="{_y(0) - _y(count / most):.1f}">'
        f"<title>{value:g}: {count:,}</title></rect>"
        for value, count in counts
    )
    labels = [f"{low + round((high - low) / step * share) * step:g}" for share in (0, 0.5, 1)]
    return _chart(columns, most, labels)


def timeline(steps: Sequence[tuple[datetime, int, int]]) -> str:
    """Pages so far as a line, and a mark wherever there were blocks."""
    start, end = steps[0][0], steps[-1][0]
    seconds = (end - start).total_seconds() or 1
    xs = [_x((at - start).total_seconds() / seconds) for at, _, _ in steps]
    totals = list(accumulate(pages for _, pages, _ in steps))
    points = {
        round(x, 1): _y(total / (totals[-1] or 1)) for x, total in zip(xs, totals, strict=True)
    }
    blocked = {round(x) for x, (_, _, blocks) in zip(xs, steps, strict=True) if blocks}
    marks = "".join(f'<path class="block" d="M{x} {TOP}V{_y(0)}"/>' for x in blocked)
    line = " ".join(f"{x},{y:.1f}" for x, y in points.items())
    clock = "%H:%M:%S" if seconds < 3600 else "%m-%d %H:%M"
    labels = [(start + (end - start) * share).astimezone().strftime(clock) for share in (0, 0.5, 1)]
    return _chart(f'{marks}<polyline points="{line}"/>', totals[-1], labels)


def _x(share: float) -> float:
    return LEFT + (WIDTH - LEFT) * share


def _y(share: float) -> float:
    return TOP + (HEIGHT - TOP - BOTTOM) * (1 - share)


def _chart(marks: str, most: int, labels: Sequence[str]) -> str:
    grid = "".join(
        f'<path class="grid" d="M{LEFT} {_y(share)}H{WIDTH}"/>'
        f'<text x="{LEFT - 6}" y="{_y(share) + 4}" text-anchor="end">{round(most * share):,}</text>'
        for share in ((0, 0.5, 1) if most > 3 else (0, 1))
    )
    axis = "".join(
        f'<text x="{_x(share)}" y="{HEIGHT - 4}" text-anchor="{anchor}">{text(label)}</text>'
        for label, share, anchor in zip(
            labels, (0, 0.5, 1), ("start", "middle", "end"), strict=True
        )
    )
    return f'<svg viewBox="0 0 {WIDTH + 2} {HEIGHT}" role="img">{grid}{marks}{axis}</svg>'
