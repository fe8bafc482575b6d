"""The download handler's connections: names, TLS, pools, and words for what can go wrong."""

import asyncio
import errno
import logging
import os
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import aiohttp
import certifi
from aiohttp.abc import AbstractResolver, ResolveResult
from scrapy.exceptions import (
    CannotResolveHostError,
    DownloadConnectionRefusedError,
    DownloadFailedError,
    DownloadTimeoutError,
    UnsupportedURLSchemeError,
)
from scrapy.settings import BaseSettings

from albumcrawl.errors import BadInput, Skipped
from albumcrawl.utils import urls

logger = logging.getLogger(__name__)
PRIVATE_ADDRESS = "a private address"
NO_HTTP = "the answer is not valid HTTP"
#: An idle connection is kept for just over the pace's longest gap, within these bounds. Over
#: thousands of hosts, idle connections are much of a worker's memory.
MIN_IDLE_SECONDS, MAX_IDLE_SECONDS = 1.5, 6
_NO_ISSUER, _EXPIRED, _WRONG_HOST = (2, 20, 21), 10, 62  # OpenSSL's verification codes


class RouteError(DownloadConnectionRefusedError):
    """The request failed before it could reach its host: the proxy or the network is at fault."""


class Resolver(AbstractResolver):
    """Looks names up in threads of its own, since a dead name keeps its thread for long."""

    def __init__(self, threads: ThreadPoolExecutor, seconds: float, may_be_private: bool) -> None:
        self._threads, self._seconds, self._may_be_private = threads, seconds, may_be_private

    async def resolve(self, host: str, port: int = 0, family: int = 0) -> list[ResolveResult]:
        lookup = asyncio.get_running_loop().run_in_executor(
            self._threads, socket.getaddrinfo, host, port, family, socket.SOCK_STREAM
        )
        found = [
            ResolveResult(
                hostname=host,
                host=str(address[0]),
                port=port,
                family=kind,
                proto=protocol,
                flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
            )
            for kind, _, protocol, _, address in await asyncio.wait_for(lookup, self._seconds)
        ]
        if not self._may_be_private and any(urls.is_private(each["host"]) for each in found):
            raise Skipped(PRIVATE_ADDRESS)
        return found

    async def close(self) -> None:
        pass


class _Answer(aiohttp.ClientResponse):
    """Notes its connection's facts, which are gone once a short body has arrived."""

    address, certificate, transport = "", None, None

    async def start(self, connection: Any) -> aiohttp.ClientResponse:
        if transport := connection.transport:
            self.transport = transport
            self.address = (transport.get_extra_info("peername") or [""])[0]
            tls = transport.get_extra_info("ssl_object")
            self.certificate = tls and tls.getpeercert(binary_form=True)
        return await super().start(connection)


class Pools:
    """The open connections. Requests that may reach private addresses have pools of their own."""

    def __init__(self, settings: BaseSettings, gap: float) -> None:
        self._settings, self._tls = settings, tls_context(settings)
        self._idle_seconds = min(max(MIN_IDLE_SECONDS, 1.5 * gap), MAX_IDLE_SECONDS)
        self._threads = ThreadPoolExecutor(settings.getint("REACTOR_THREADPOOL_MAXSIZE"), "dns")
        self._sessions: dict[tuple[bool, Any], aiohttp.ClientSession] = {}

    def session(self, may_be_private: bool, bind: Any) -> aiohttp.ClientSession:
        key = may_be_private, tuple(bind) if isinstance(bind, list) else bind
        return self._sessions.get(key) or self._sessions.setdefault(key, self._new(*key))

    def resolver(self, may_be_private: bool) -> Resolver:
        return Resolver(self._threads, self._settings.getfloat("DNS_TIMEOUT"), may_be_private)

    def _new(self, may_be_private: bool, bind: Any) -> aiohttp.ClientSession:
        settings = self._settings
        bind = bind or settings["DOWNLOAD_BIND_ADDRESS"]
        connector = aiohttp.TCPConnector(
            ssl=self._tls,
            limit=0,
            keepalive_timeout=self._idle_seconds,
            local_addr=(bind, 0) if isinstance(bind, str) else bind,
            resolver=self.resolver(may_be_private),
            use_dns_cache=settings.getbool("DNSCACHE_ENABLED"),
            ttl_dns_cache=600,
            dns_cache_max_size=settings.getint("DNSCACHE_SIZE"),
        )
        return aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            response_class=_Answer,
            auto_decompress=False,
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            max_line_size=2**16,
            max_field_size=2**16,
            max_headers=1000,
        )

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for session in self._sessions.values():
            await session.close()


def tls_context(settings: BaseSettings) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES"):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    else:
        roots = ssl.get_default_verify_paths()
        context.load_verify_locations(roots.cafile or certifi.where(), roots.capath)
    context.options |= getattr(ssl, "OP_LEGACY_SERVER_CONNECT", 4)  # as browsers allow
    if keys := os.environ.get("SSLKEYLOGFILE"):
        try:
            context.keylog_filename = keys
        except OSError as error:
            logger.warning("Cannot write TLS session keys to SSLKEYLOGFILE: %s.", error)
    ciphers = settings["DOWNLOADER_CLIENT_TLS_CIPHERS"] or "DEFAULT"
    try:
        if least := settings["DOWNLOAD_TLS_MIN_VERSION"]:
            context.minimum_version = _version(least)
            ciphers += ":@SECLEVEL=0" * (context.minimum_version < ssl.TLSVersion.TLSv1_2)
        if most := settings["DOWNLOAD_TLS_MAX_VERSION"]:
            context.maximum_version = _version(most)
        context.set_ciphers(ciphers)
    except (KeyError, ssl.SSLError):
        raise BadInput(
            "DOWNLOAD_TLS_MIN_VERSION and DOWNLOAD_TLS_MAX_VERSION take TLSv1.0 to TLSv1.3, and "
            "DOWNLOADER_CLIENT_TLS_CIPHERS an OpenSSL cipher list."
        ) from None
    return context


def _version(name: str) -> ssl.TLSVersion:
    return ssl.TLSVersion[name.removesuffix(".0").replace(".", "_")]


def for_scrapy(error: Exception, is_proxied: bool) -> Exception:
    """Scrapy's exception for aiohttp's. Its message is the same for all errors of a kind."""
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return DownloadFailedError(_bad_certificate(error.certificate_error))
    if isinstance(error, aiohttp.ClientSSLError):
        is_old = any(word in str(error) for word in ("PROTOCOL", "HANDSHAKE_FAILURE", "TOO_SMALL"))
        advice = "; for an old server, set DOWNLOAD_TLS_MIN_VERSION=TLSv1.0" * is_old
        return DownloadFailedError(f"the TLS handshake failed{advice}")
    if isinstance(error, aiohttp.ClientHttpProxyError):
        kind = RouteError if error.status == 407 else DownloadFailedError
        return kind(f"the proxy answered {error.status}")
    if isinstance(error, aiohttp.ClientConnectorDNSError | UnicodeError):
        return (RouteError if is_proxied else CannotResolveHostError)("the name was not found")
    if isinstance(error, aiohttp.ClientConnectorError):
        if error.errno == errno.ENETUNREACH:
            return RouteError("no route")
        if isinstance(error, aiohttp.ClientProxyConnectionError):
            return RouteError("connection refused")
        if error.errno == errno.ECONNREFUSED:
            return DownloadConnectionRefusedError("connection refused")
    if isinstance(error, aiohttp.NonHttpUrlClientError):
        return UnsupportedURLSchemeError("only http and https can be fetched")
    if isinstance(error, TimeoutError):
        return DownloadTimeoutError("timed out")
    if isinstance(error, aiohttp.ClientResponseError):
        return DownloadFailedError(NO_HTTP)
    return DownloadFailedError("the connection failed")


def _bad_certificate(error: Exception) -> str:
    code = getattr(error, "verify_code", None)
    if code in _NO_ISSUER:
        cause = "its issuer is unknown, or an intermediate certificate is missing"
        return f"bad TLS certificate: {cause}; see SSL_CERT_FILE and DOWNLOAD_VERIFY_CERTIFICATES"
    cause = {_EXPIRED: "it has expired", _WRONG_HOST: "it is for another host"}.get(
        code or 0, "it cannot be trusted"
    )
    return f"bad TLS certificate: {cause}; see DOWNLOAD_VERIFY_CERTIFICATES"
