"""The article extractor that all news spiders share."""

import logging
import re
from functools import cache
from typing import Any

import platformdirs
from scrapy.http import Response

from albumcrawl import responses, urls
from albumcrawl.items import Article
from albumcrawl.parsers import article, netease


def extract(response: Response, listed_title: str | None = None) -> Article:
    """The page's article, with its search terms. Raises `Skipped` or `Gone` if it has none."""
    html, url = responses.text(response), response.url
    on_netease = urls.is_within(urls.hostname(url), "163.com")
    found = netease.article(html, url) if on_netease else None
    found = found or article.parse(html, url, responses.served_at(response), listed_title)
    found.terms = terms(f"{found.title}\n{found.text}")
    return found


def terms(text: str) -> list[str]:
    """The distinct words, and the words inside long ones: 消防员 is found by 消防 too."""
    words = _tokenizer().cut_for_search(text.lower())
    return list(
        dict.fromkeys(word for word in words if 1 < len(word) < 40 and re.match(r"\w", word))
    )


@cache
def _tokenizer() -> Any:
    import jieba

    jieba.setLogLevel(logging.WARNING)
    tokenizer = jieba.Tokenizer()
    # By default it loads its cache from /tmp, where anybody may have put one.
    tokenizer.tmp_dir = str(platformdirs.user_cache_path("albumcrawl", ensure_exists=True))
    return tokenizer
