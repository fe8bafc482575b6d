"""The links of a page, a sitemap, an OPML file or robots.txt: `links` gives each URL's kind."""

from w3lib.encoding import html_to_unicode

from albumcrawl.parsers import links, sniff

LISTINGS = {"sitemap": links.in_sitemap, "opml": links.in_opml, "text": links.in_robots}


def parse(body, case):
    encoding, text = html_to_unicode(case["content_type"], body)
    if (kind := sniff.kind(body)) == "page":
        found = links.in_page(text, case["url"], encoding).links
    else:
        found = list(LISTINGS[kind](text, case["url"]))
    return {"links": {link.url: link.kind for link in found}}
