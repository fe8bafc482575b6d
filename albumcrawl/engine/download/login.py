"""Posts a spider's `login` form."""

from urllib.parse import urlencode

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK
from selectolax.lexbor import LexborHTMLParser

from albumcrawl.args import Login
from albumcrawl.engine.pages.visit import Trip, Visit, fetch_aside
from albumcrawl.errors import Fatal, PageEnd
from albumcrawl.utils import responses, urls


async def log_in(crawler: Crawler, login: Login, visit: Visit) -> None:
    """Post the form. Trouble on the way is the page's, and a refusal stops the crawl."""

    async def fetch(url: str, form: str | None = None) -> Response:
        request = Request(
            url,
            NO_CALLBACK,
            method="GET" if form is None else "POST",
            headers={} if form is None else {"Content-Type": "application/x-www-form-urlencoded"},
            body=form,
            # A redirect must never carry the password elsewhere.
            meta={"dont_redirect": form is not None},
        )
        is_named = urls.hostname(url) == urls.hostname(login.url)
        trip = Trip(proxy=visit.proxy, may_be_private=is_named)
        response = await fetch_aside(crawler, request, trip)
        if trip.trouble and response.status != 403:
            visit.trouble = trip.trouble._replace(reason=f"{trip.trouble.reason} at the login")
            raise PageEnd(visit.trouble.reason)
        return response

    form = {}
    if login.page:
        page = LexborHTMLParser(responses.text(await fetch(login.page)))
        for hidden in page.css("form input[type=hidden][name]"):
            form[hidden.attributes["name"] or ""] = hidden.attributes.get("value") or ""
    response = await fetch(login.url, urlencode(form | login.values()))
    if target := responses.location(response):
        response = await fetch(target)
    if response.status >= 400 or (login.success or "") not in responses.text(response):
        raise Fatal(
            f"The login at {urls.origin(login.url)} was refused (HTTP {response.status}). "
            "Check the site's `login` keys.",
            "login_failed",
        )
