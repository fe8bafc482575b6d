"""Track lists as Douban's users type them, reduced to the tracks' names."""

import re
from collections.abc import Sequence
from itertools import pairwise

_DISC = r"(?:cd|dis[ck]|dvd|lp|光[盘碟]|碟片?|ディスク)"
_ORDINAL = (
    r"(?:\d{1,2}(?!\d)|(?:[a-h]|[ivx]{1,4}|one|two|three|four|five|six)\b|[一二三四五六七八九十]+)"
)
_SIDE = r"(?:side\W*(?:[a-h\d]|one|two)|[a-h]\W*(?:side|面)|第\w{1,2}[张張碟盘面])"
_SECTION = (
    r"(?:bonus\W*(?:tracks?|cd|dis[ck]|dvd)|track\W*list(?:ing)?|(?:专辑|收录)?曲目(?:列表)?)"
)
#: A line that is no track: a disc's or a section's heading, a credit, or a rule.
_HEADING = re.compile(
    rf"\W*(?:(?:bonus )?{_DISC}\W*{_ORDINAL}|{_SIDE}(?:\W*$| ?[-:：(（])|(?:{_DISC}|{_SECTION})\W*$"
    r"|(?:作?[词詞曲]|词曲|[编編]曲) ?[:：])|[-=_*~—]{3,}$",
    re.IGNORECASE,
)
_GAP = r"(?: ?[.、．，,:：)）\]】] ?| ?[-–—] ?| |(?=[^\W\da-z]))(?=.)"
#: Ways to number tracks: by disc (1-01), by side (A1), and plainly. Group 1 is what counts up.
_NUMBERINGS = [
    re.compile(rf"[(（\[【#]?{before}(\d{{1,3}})(?!\d){_GAP}", re.IGNORECASE)
    for before in (rf"(?:{_DISC} ?\d\d?\W{{1,3}}|\d\d?[-.])", "[a-h][-.]?", "(?:track ?)?")
]
#: A number that no title starts with, so it needs no neighbours to show that it counts.
_SURE_NUMBER = re.compile(r"(?:(?:\d\d?-)?\d{1,3}(?:\. | ?[、．，](?!\d) ?)|0\d[. ] ?(?!\d))(?=.)")
_DURATION = re.compile(r"(?:[ -]+| ?[(（\[])\d\d?[:：][0-5]\d[)）\]]?$")
#: A list may leave out a track or two.
_LONGEST_STEP = 3


def names(lines: Sequence[str], numbered: Sequence[bool]) -> list[str]:
    """The names in these lines. `numbered` says which of them Douban itself gave a number.

    A number is stripped only where it counts the tracks, so "99 Luftballons" stays whole.
    """
    tracks = []
    for line, is_numbered, name in zip(lines, numbered, _counted(lines), strict=True):
        if name or is_numbered:
            tracks.append(name or line)
        elif number := _SURE_NUMBER.match(line):
            tracks.append(line[number.end() :])
        elif not _HEADING.match(line):
            tracks.append(line)
    timed = [track for track in tracks if _DURATION.search(track[-9:])]
    if len(timed) > max(1, len(tracks) / 2):
        return [_DURATION.sub("", track) for track in tracks]
    return tracks or list(lines)  # a cassette's two tracks may be called Side A and Side B


def _counted(lines: Sequence[str]) -> list[str | None]:
    """What follows each line's number, if half the lines are numbered in one way that counts up."""
    names: list[str | None] = [None] * len(lines)
    titles = None
    for numbering in _NUMBERINGS:
        found = [(i, match) for i, line in enumerate(lines) if (match := numbering.match(line))]
        numbers = [int(match[1]) for _, match in found]
        if not any(a % 100 <= _LONGEST_STEP and a + 1 == b for a, b in pairwise(numbers)):
            continue
        titles = titles or sum(not _HEADING.match(line) for line in lines)
        if 2 * len(found) < titles:
            continue
        for at, (index, match) in enumerate(found):
            last = numbers[at - 1] if at else 0
            if numbers[at] <= last + _LONGEST_STEP or numbers[at] + 1 in numbers[at + 1 : at + 2]:
                names[index] = lines[index][match.end() :]
        break
    return names
