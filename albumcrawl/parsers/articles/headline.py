"""Chooses the headline among a page's headings and declared titles."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import log1p

from albumcrawl.parsers.articles import cues
from albumcrawl.parsers.articles.layout import HEADINGS
from albumcrawl.parsers.articles.model import Features, Model
from albumcrawl.parsers.articles.page import Lead, Page
from albumcrawl.parsers.text import clean

# A bare hyphen may be the headline's own, so only the last parts are ever cut off.
_SEPARATOR = re.compile(
    r"\s[-–—·•»/:]+\s|\s?(?:[|｜]|--+|——|::)\s?|(?<![a-z])_|_(?![a-z])|-(?![ -~])"
)
_MAX_CANDIDATES, _MAX_LENGTH = 40, 250


@dataclass
class Headline:
    text: str
    #: The index of its block, or -1 if the page does not show it.
    position: int = -1
    features: Features = field(default_factory=dict)
    chance: float = 0

    @property
    def top(self) -> int:
        """Its index if it is surely the article's <h1>, and else 0. What is above is the site's."""
        return self.position if self.chance > 0.5 and "tag h1" in self.features else 0


def ranked(page: Page, lead: Lead, model: Model) -> list[Headline]:
    found = candidates(page, lead)
    for candidate, chance in zip(found, model.chances([c.features for c in found]), strict=True):
        candidate.chance = chance
    return sorted(found, key=lambda candidate: -candidate.chance)


def best(found: list[Headline]) -> Headline:
    """The best of the ranked candidates, with the place where the page shows it."""
    if not found:
        return Headline("")
    if found[0].position < 0:  # the page may show it in other words
        shown = (other.position for other in found if other.position >= 0 and other.chance > 0.03)
        found[0].position = next(shown, -1)
    return found[0]


def candidates(page: Page, lead: Lead) -> list[Headline]:
    """One for each wording, with all the places that have it."""
    declared = {
        "title": page.title,
        "og": page.metas.get("og:title") or page.metas.get("twitter:title"),
        "meta": page.metas.get("articletitle") or page.metas.get("title"),
        "ld": page.declared("headline"),
        "lead": lead.title,
    }
    titles = {
        source: clean(html.unescape(text[:400]))
        for source, text in declared.items()
        if text and isinstance(text, str)
    }
    known = {source: cues.letters(text) for source, text in titles.items()}
    found: dict[str, Headline] = {}
    for key, shown in _shown(page, " ".join(known.values())):
        # Of a headline that a breadcrumb or a bar repeats, the copy that looks most like one.
        if key not in found or _rank(shown) > _rank(found[key]):
            found[key] = shown
    for source, title in titles.items():
        for cut, text in _cuts(title) if source != "lead" else [("whole", title)]:
            if key := cues.letters(text):
                found.setdefault(key, Headline(text)).features[f"{source} {cut}"] = 1
    site = cues.letters(page.metas.get("og:site_name", ""))
    shared = {cues.letters(text) for _, text in _cuts(lead.came_from or "")}
    headings = [key for key, candidate in found.items() if "tag h1" in candidate.features]
    for key, candidate in found.items():
        features, text = candidate.features, candidate.text
        for source, title in known.items():
            if key in title:
                place = (
                    "starts" if title.startswith(key) else "ends" if title.endswith(key) else "in"
                )
                features[f"{source} {place}"] = 1
                features[f"{source} share"] = len(key) / len(title)
            elif len(title) > 5 and key.startswith(title):
                features[f"extends {source}"] = 1
        pairs, title = {key[i : i + 2] for i in range(len(key))}, known.get("title", "")
        is_shown = candidate.position >= 0
        features |= {
            "like title": sum(pair in title for pair in pairs) / len(pairs),
            "size": log1p(len(text.encode())),
            "is long": len(text.encode()) > 130,
            "is sentence": text.endswith(("。", "...", "…")),
            "separators": min(3, len(_SEPARATOR.findall(text))),
            "is site": key == site,
            "has site": bool(site) and site in key,
            "is shared": key in shared and key != known.get("lead"),
            "is shown": is_shown,
            "is shown lead": is_shown and key == known.get("lead"),
            "is shown title": is_shown and key in title,
            "holds h1": any(other in key and other != key for other in headings),
            "h1s": min(3, len(headings)),
        }
    return list(found.values())


def _rank(candidate: Headline) -> float:
    value = candidate.features.get
    return (
        2 * value("tag h1", 0) + value("is heading", 0) + value("is named", 0)
        - value("linked", 0) - value("is furniture", 0) - value("blocks to text", 0) / 3
        - value("text passed", 0) * 4
    )  # fmt: skip


def _cuts(title: str) -> Iterator[tuple[str, str]]:
    """The title, and what is left of it without the names of a site and a section."""
    yield "whole", title
    marks = list(_SEPARATOR.finditer(title))
    for count, mark in enumerate(reversed(marks[-3:]), 1):
        yield f"less {count}", title[: mark.start()]
        if mark is marks[0]:
            yield "first part", title[: mark.start()]
        if mark[0] == "-":
            yield "cut at hyphen", title[: mark.start()]
    if marks:
        yield "less first", title[marks[0].end() :]
        yield "last part", title[marks[-1].end() :]


def _shown(page: Page, known: str) -> Iterator[tuple[str, Headline]]:
    """The blocks that may be the headline, by their letters."""
    blocks, before = page.layout.blocks, page.mass_before
    core = next(iter(page.densest), page.layout.root)
    first = next((i for i in range(core.start, core.end) if blocks[i].prose > 60), core.start)
    around, count = list(core.lineage()), 0
    for index in sorted(range(min(len(blocks), first + 150)), key=lambda i: abs(i - first)):
        block = blocks[index]
        is_near, tag = -25 < index - first < 3, block.box.tag
        if len(block.text) > _MAX_LENGTH or (block.linked and not is_near and tag not in HEADINGS):
            continue
        start = block.text[:3].lower()
        may_be_known = start in known or not start.isalnum()
        if not (is_near or tag == "h1" or may_be_known) or not (key := cues.letters(block.text)):
            continue
        is_named = is_near and bool(cues.TITLE_NAME.search(f"{block.box.names} {block.names}"))
        is_close = -4 <= index - first < 0 and not block.linked
        is_known = len(key) > 1 and key in known
        if not (tag == "h1" or is_known or is_named or is_close or (is_near and tag in HEADINGS)):
            continue
        following = blocks[index + 1 : index + 4]
        features: Features = {
            f"tag {tag}": 1,
            "is heading": tag in HEADINGS,
            "is named": is_named,
            "linked": block.linked,
            "is furniture": not cues.FURNITURE.isdisjoint(block.box.hints),
            "is first": index == 0,
            "blocks to text": log1p(abs(first - index)),
            "is after text": index >= first,
            "text passed": before[index] / (before[-1] + 1),
            "boxes to text": next((n for n, b in enumerate(around) if b.holds(index)), len(around)),
            "date follows": next((1 / n for n, b in enumerate(following, 1) if b.is_dated), 0),
            "is dated": block.is_dated,
            "links follow": sum(other.linked > 0.8 for other in following),
            "heading follows": any(other.box.tag in HEADINGS for other in following),
        }
        for box in block.box.lineage(2):
            names = cues.name_words(f"{box.tag} {box.names} {block.names}")
            features |= {f"name:{word}": 1 for word in names}
        yield key, Headline(block.text.strip("¶# "), index, features)
        if (count := count + 1) == _MAX_CANDIDATES:
            return
