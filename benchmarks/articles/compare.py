"""The table of our extractor beside three others. Ours is cross-validated by site."""

import time
from contextlib import suppress
from datetime import datetime

from albumcrawl.errors import PageEnd
from albumcrawl.parsers import articles
from albumcrawl.parsers.articles.page import Page
from benchmarks.articles import corpus, fit, measures
from benchmarks.articles.measures import Answer


def ours(sample, models):
    with suppress(PageEnd):
        page = Page(sample.body, sample.url)
        found = articles.parse(page, corpus.NOW, sample.lead, models=models)
        articles.terms(f"{found.title}\n{found.text}")
        return Answer(found.text, found.title, found.published)
    return None


def by_trafilatura(sample, _models):
    import trafilatura

    found = trafilatura.bare_extraction(
        sample.body, sample.url, favor_precision=True, include_comments=False, with_metadata=True
    )
    if not (found and found.text):
        return None
    return Answer(found.text, found.title, found.date and datetime.fromisoformat(found.date))


def by_magic_html(sample, _models):
    from magic_html import GeneralExtractor
    from selectolax.lexbor import LexborHTMLParser

    with suppress(Exception):  # it raises whatever lxml does
        found = GeneralExtractor().extract(sample.body, base_url=sample.url)
        if text := LexborHTMLParser(found["html"]).text(separator=" ").strip():
            return Answer(text, found["title"])
    return None


def by_resiliparse(sample, _models):
    from resiliparse.extract.html2text import extract_plain_text

    text = extract_plain_text(sample.body, main_content=True, list_bullets=False, alt_texts=False)
    return Answer(text) if text else None


PEERS = {"trafilatura": by_trafilatura, "magic-html": by_magic_html, "Resiliparse": by_resiliparse}


def column(extract, parts):
    """`parts` are (models, samples) pairs. Returns the figures for single pages and for sites."""
    results, seconds = [], 0
    for models, samples in parts:
        extract(samples[0], models)  # imports and dictionaries are no cost of a page
        for sample in samples:
            start = time.process_time()
            results.append((sample, extract(sample, models) if sample.is_page else None))
            seconds += (time.process_time() - start) * (sample.kind == "pages")
    pages, sites = ([r for r in results if r[0].kind == kind] for kind in ("pages", "sites"))
    cost = {"CPU ms a page": f"{1000 * seconds / len(pages):.1f}"}
    return measures.figures(pages) | cost, measures.figures(sites)


def table(samples, folds):
    fitted = [(fit.fit(others), own) for others, own in corpus.folds(samples, folds)]
    columns = {"albumcrawl": column(ours, fitted)}
    for name, extract in PEERS.items():
        try:
            columns[name] = column(extract, [(None, samples)])
        except ImportError:
            print(f"{name} is not installed. The benchmark group has it, on Python 3.12 or later.")
    lines = []
    for part, title in enumerate(["Single pages", "Whole sites"]):
        lines += [f"| {title} | {' | '.join(columns)} |", "|---" * (len(columns) + 1) + "|"]
        for measure in columns["albumcrawl"][part]:
            cells = (figures[part][measure] for figures in columns.values())
            lines.append(f"| {measure} | {' | '.join(cells)} |")
        lines.append("")
    return "\n".join(lines)
