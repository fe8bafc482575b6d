"""Redirects of every kind. For a page, the scheduler queues the target as a page of its own."""

from typing import Any

from scrapy import Request
from scrapy.downloadermiddlewares.redirect import RedirectMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response

from albumcrawl.engine.pages.visit import visit_of
from albumcrawl.errors import PageEnd
from albumcrawl.parsers import refusals
from albumcrawl.spider import FrontierSpider
from albumcrawl.utils import responses, urls


class Redirects(RedirectMiddleware):
    """Scrapy's, but it follows no redirect to a block page, and shows no password."""

    hooks: FrontierSpider

    def process_response(self, request: Request, response: Response) -> Any:  # type: ignore[override]
        if response.status not in responses.REDIRECTS:
            return response
        if self.hooks.blocked(response):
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


class Forwards:
    """Follows a page that is only a script, a meta refresh or a Refresh header."""

    def __init__(self, hooks: FrontierSpider, redirects: RedirectMiddleware) -> None:
        self._hooks, self._redirects = hooks, redirects

    def process_response(self, request: Request, response: Response) -> Request | Response:
        if response.status != 200 or request.meta.get("dont_redirect"):
            return response
        target = None
        if len(response.body) <= refusals.MAX_FORWARD_SIZE and isinstance(response, HtmlResponse):
            target = refusals.forwarding_address(responses.text(response), response.url)
        if not target and b"Refresh" in response.headers:
            target = refusals.refresh_address(responses.header(response, "Refresh"), response.url)
        if not target or self._hooks.blocked(response):
            return response
        as_redirect = Response(response.url, status=303, headers={"Location": target})
        return self._redirects.process_response(request, as_redirect)
