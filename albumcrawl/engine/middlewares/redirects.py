"""Redirects of every kind. For a page, the scheduler queues the target as a page of its own."""

from typing import Any

from scrapy import Request
from scrapy.downloadermiddlewares.redirect import MetaRefreshMiddleware, RedirectMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response

from albumcrawl.engine import internals
from albumcrawl.engine.visit import visit_of
from albumcrawl.errors import PageEnd
from albumcrawl.parsers import refusals
from albumcrawl.spider import FrontierSpider
from albumcrawl.utils import responses, urls


class Redirects(RedirectMiddleware):
    """Scrapy's, but it follows no redirect to a block page, and shows no password."""

    def process_response(self, request: Request, response: Response) -> Any:  # type: ignore[override]
        if response.status not in responses.REDIRECTS:
            return response
        spider = self.crawler.spider
        if isinstance(spider, FrontierSpider) and spider.blocked(response):
            return response
        if b"@" in (location := response.headers.get("Location") or b""):
            response.headers["Location"] = urls.without_login(location.decode("latin-1")).encode(
                "latin-1"
            )
        try:
            return super().process_response(request, response)
        except ValueError:
            raise PageEnd("a bad redirect") from None
        except IgnoreRequest:
            if not visit_of(request):
                raise
            needs_cookies = b"Set-Cookie" in response.headers and b"Cookie" not in request.headers
            advice = "; it sets a cookie, so try COOKIES_ENABLED=true" * needs_cookies
            raise PageEnd(f"too many redirects{advice}") from None


class Forwards(MetaRefreshMiddleware):
    """For a `FrontierSpider`, a page that is only a script, a meta refresh or a Refresh header."""

    def process_response(self, request: Request, response: Response) -> Any:  # type: ignore[override]
        spider = self.crawler.spider
        if not isinstance(spider, FrontierSpider):
            return super().process_response(request, response)
        if response.status != 200 or request.meta.get("dont_redirect"):
            return response
        target = None
        if len(response.body) <= refusals.MAX_FORWARD_SIZE and isinstance(response, HtmlResponse):
            target = refusals.forwarding_address(responses.text(response), response.url)
        if not target and b"Refresh" in response.headers:
            target = refusals.refresh_address(responses.header(response, "Refresh"), response.url)
        if not target or spider.blocked(response):
            return response
        as_redirect = Response(response.url, status=302, headers={"Location": target})
        if spider.blocked(as_redirect):
            return as_redirect
        return internals.redirect_with_get(self, request, response, target)
