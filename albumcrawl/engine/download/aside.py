"""Fetches something that a page needs, such as robots.txt, past the scheduler."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from albumcrawl.engine.pages.requests import META
from albumcrawl.engine.pages.visit import Trip


async def fetch_aside(
    crawler: Crawler, request: Request, trip: Trip, obeys_robots: bool = False
) -> Response:
    """`trip` says by which way."""
    request.meta.update(
        {META: trip, "dont_obey_robotstxt": not obeys_robots, "allow_offsite": True}
    )
    return await crawler.engine.download_async(request)
