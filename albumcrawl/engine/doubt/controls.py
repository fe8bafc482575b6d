"""The controls of one host, and which of them to fetch."""

from collections import deque
from collections.abc import Iterable

from albumcrawl.engine.doubt.answers import GOOD, LINKS, Answer, Control

#: For each sign, the latest pages that gave it.
KEPT = 4


class Controls:
    def __init__(self) -> None:
        self._by_sign: dict[str, deque[Control]] = {}
        #: Pauses in a row in which the controls looked whole, but gave nothing.
        self.misreadings = 0

    def __contains__(self, sign: str) -> bool:
        return sign in self._by_sign

    def offers(self, sign: str) -> bool:
        """Whether a page that gave the sign is known, and has not expired."""
        return any(not control.is_gone for control in self._by_sign.get(sign, ()))

    def add(self, control: Control, signs: Iterable[str]) -> None:
        for sign in signs:
            if sign not in self._by_sign:
                self._by_sign[sign] = deque(maxlen=KEPT)
            self._by_sign[sign].appendleft(control)

    def choose(self, doubted: Answer, lacks: Iterable[str]) -> list[tuple[Control, str]]:
        """The controls for a doubted page, best first, each with the sign that it must give.

        For a field, only a page that had the field will do. Otherwise the best is a page of the
        same kind, as a site may block its details and serve its lists. Pages that have expired
        come last, and those that have failed take turns.
        """
        if field := min(lacks, default=None):
            found = [(each, field) for each in self._by_sign.get(field, ()) if not each.is_gone]
        else:
            signs = doubted.kind_sign, GOOD, LINKS
            found = [(each, sign) for sign in signs for each in self._by_sign.get(sign, ())]
        tiers = list(dict.fromkeys(sign for _, sign in found))
        found.sort(key=lambda pair: _rank(pair[0], tiers.index(pair[1])))
        best: dict[str, tuple[Control, str]] = {}
        for control, sign in found:
            best.setdefault(control.url, (control, sign))
        return list(best.values())


def _rank(control: Control, tier: int) -> tuple[int, ...]:
    if control.is_gone:
        return 1, control.failures, tier
    return 0, tier, control.failures
