"""Fetches a few pages of each spider's site, and says whether the parsers still read them."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from albumcrawl.errors import Gone, NoItem, PageEnd
from albumcrawl.output import cases
from albumcrawl.parsers.cookies import read_cookies
from albumcrawl.parsers.proxies import read_proxies
from albumcrawl.spider import FrontierSpider
from albumcrawl.spiders.common.checkup import Check, Examine, Fields
from albumcrawl.utils import responses, urls

OK, BLOCKED, UNREACHABLE, CHANGED = "ok", "blocked", "unreachable", "layout changed"
#: No verdict: the page is none that the spider would read.
LEFT_OUT = "not checked"
_ADVICE = {
    BLOCKED: "Try later, or export your browser's cookies and add -s COOKIES_FILE=cookies.txt.",
    UNREACHABLE: "Check the network and any proxy, and try again.",
}


class Finding(NamedTuple):
    verdict: str
    cause: str = ""
    rows: Sequence[Fields] = ()
    missing: Sequence[str] = ()
    response: Response | None = None


class Doctor(FrontierSpider):
    name = "doctor"
    custom_settings = {"FRONTIER_ENABLED": False, "RETRY_ENABLED": False}

    def __init__(self, checkups: Mapping[str, Callable[[Examine], Awaitable[None]]]) -> None:
        """`checkups` are each spider's checks, by its name."""
        super().__init__()
        self._checkups, self._verdicts = checkups, set[str]()
        #: Whether all checks were made, and found nothing wrong.
        self.is_well = False
        self._spiders: dict[str, FrontierSpider] = {}
        #: A host that has refused us, or is away, is asked no more.
        self._lost: dict[str, Finding] = {}

    async def start(self) -> AsyncIterator[Any]:
        runs = (run(partial(self._examine, name)) for name, run in self._checkups.items())
        await asyncio.gather(*runs)
        self.is_well = self._verdicts <= {OK, LEFT_OUT}
        return
        yield

    def blocked(self, response: Response) -> str | None:
        spider = self._spiders.get(urls.hostname(response.url))
        return spider.blocked(response) if spider else super().blocked(response)

    async def _examine(self, spider: str, check: Check) -> Sequence[Fields]:
        found = await self._look(check, check.request)
        if found.verdict == CHANGED and check.other not in (None, check.request.url):
            second = await self._look(check, Request(check.other or ""))
            missing = [name for name in second.missing if name in found.missing]
            found = second._replace(missing=missing) if second.verdict == CHANGED else second
            if second.verdict == CHANGED and not missing:
                found = second._replace(verdict=OK)
        if check.is_optional and found.verdict == CHANGED and not found.rows:
            found = Finding(LEFT_OUT, "the site no longer has it, and the spider does without")
        advice = _ADVICE.get(found.verdict, "") if "robots.txt" not in found.cause else ""
        if found.verdict == CHANGED:
            found = found._replace(cause=found.cause or f"no {', '.join(found.missing)}")
            advice = f"Send us the page and its JSON in a bug report: {self._save(check, found)}"
        cause = f" ({found.cause})." if found.cause else ""
        print(f"{spider}, {check.name}: {found.verdict}{cause} {advice}".rstrip(), flush=True)
        self._verdicts.add(found.verdict)
        return found.rows if found.verdict == OK else ()

    async def _look(self, check: Check, request: Request) -> Finding:
        host = urls.hostname(request.url)
        self._spiders[host] = check.spider
        if host in self._lost:
            return self._lost[host]
        if file := self.config.PROXY_FILE:
            request.meta["proxy"] = read_proxies(file)[0]
        try:
            response = await self.crawler.engine.download_async(request)
        except PageEnd as error:
            return Finding(UNREACHABLE, str(error))
        except IgnoreRequest:
            is_needed = check.cases != "search" and not (check.is_optional or check.is_a_sample)
            return Finding(BLOCKED if is_needed else LEFT_OUT, "robots.txt disallows it")
        except Exception as error:  # each layer of the network has its own
            return self._lost.setdefault(host, Finding(UNREACHABLE, type(error).__name__))
        status = f"HTTP {response.status}"
        if (sign := check.spider.blocked(response)) or response.status in (401, 403, 418, 429):
            return self._lost.setdefault(host, Finding(BLOCKED, sign or status))
        if response.status >= 500:
            return Finding(UNREACHABLE, status)
        try:
            rows = check.read(response) if response.status == 200 else ()
        except PageEnd as error:
            if check.is_a_sample and isinstance(error, Gone | NoItem):
                return Finding(LEFT_OUT, str(error))
            rows = ()
        if check.is_a_sample and response.status == 404:
            return Finding(LEFT_OUT, status)
        missing = check.missing(rows)
        cause = "" if response.status == 200 else status
        return Finding(CHANGED if missing else OK, cause, rows, missing, response)

    def _save(self, check: Check, found: Finding) -> str:
        response = found.response
        assert response
        file = self.config.COOKIES_FILE
        cookies = [cookie.value or "" for cookie in (read_cookies(file) if file else ())]
        cookies += [
            line.decode("latin-1").partition(";")[0].partition("=")[2]
            for line in response.headers.getlist("Set-Cookie")
        ]
        case = {
            "url": response.url,
            "clock": responses.served_at(response).isoformat(),
            "arguments": check.arguments,
            "filled": list(found.missing),
        }
        name = re.sub(r"\W+", "-", check.name.lower())
        stem = self.config.ALBUMCRAWL_HOME / "doctor" / check.cases / name
        return str(cases.save(stem, cases.anonymous(responses.text(response), cookies), case))
