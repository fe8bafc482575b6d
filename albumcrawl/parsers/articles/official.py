"""Corrects the model's choice of a headline by what notices have: a row, a meta tag, a byline.

Few of the pages that the model was fitted on have these.
"""

from albumcrawl.parsers.articles import cues, heads, leads
from albumcrawl.parsers.articles.headline import Headline
from albumcrawl.parsers.articles.page import Lead, Page

#: The chance from which the model's choice is not questioned, and below which it is not likely.
SURE, LIKELY = 0.7, 0.2
_DECLARED = ("title", "og", "meta", "ld")


def reranked(page: Page, lead: Lead, found: list[Headline]) -> list[Headline]:
    """The model's candidates, with the best first."""
    if row := (lead.is_row and lead.title) or _official_title(page, found):
        found = sorted(found, key=lambda candidate: -_fit_to_row(candidate, row))
    if not found or found[0].chance >= SURE or (row and _fit_to_row(found[0], row) > 1):
        return found
    dated = _dated_instead(page, found[0])
    return [dated, *found] if dated and (not row or leads.is_a_headline(dated.text)) else found


def _official_title(page: Page, found: list[Headline]) -> str | None:
    """The headline that China's government sites must declare, if the page shows it too."""
    if not (declared := cues.letters(page.metas.get("articletitle", ""))):
        return None
    shown = (each.text for each in found if each.position >= 0)
    return next((text for text in shown if cues.letters(text) == declared), None)


def _dated_instead(page: Page, best: Headline) -> Headline | None:
    """The page's one dated headline, if the best candidate is only the site's name in <title>."""
    is_shown = best.position >= 0 and not best.features.get("is after text")
    if is_shown or "og share" in best.features:
        return None
    blocks = page.layout.blocks
    shown = {head.headline for head in heads.dated(page)}
    own = [n for n in shown if cues.FURNITURE.isdisjoint(blocks[n].box.hints)]
    if len(own) != 1 or leads.holds(best.text, text := blocks[own[0]].text):
        return None
    return Headline(text, own[0], {}, best.chance)


def _fit_to_row(candidate: Headline, row: str) -> int:
    """Ranks a candidate by the title of the row that led here.

    Best is that title in the page's words, then a likely headline, then the row's own words.
    """
    own, given, has = cues.letters(candidate.text), cues.letters(row), candidate.features.get
    is_the_pages = candidate.position >= 0 or any(has(f"{s} share") for s in _DECLARED)
    is_cut = row.endswith(("..", "…"))
    if is_the_pages and (own.startswith(given) and own != given if is_cut else own == given):
        return 3
    is_alike = leads.holds(candidate.text, row) and 2 * len(own) > len(given)
    is_marked = (has("date follows") or has("is heading")) and not has("is shared")
    is_another = is_marked and leads.is_a_headline(candidate.text)
    if is_the_pages and candidate.chance > LIKELY and (is_alike or is_another):
        return 2
    return int(bool(has("lead whole")))
