"""Scrapy's HTTP handler, fit for thousands of hosts. It uses Twisted's private names."""

import os
import ssl
from typing import Any

import certifi
from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.crawler import Crawler
from twisted.internet._sslverify import ClientTLSOptions
from twisted.internet.ssl import AcceptableCiphers, CertificateOptions, platformTrust
from twisted.web.iweb import IPolicyForHTTPS
from zope.interface import implementer

#: Just over the longest gap at the Douban rate. Twisted would keep each for four minutes.
IDLE_SECONDS = 6


class _Connector(ClientTLSOptions):
    def clientConnectionForTLS(self, tlsProtocol: Any) -> Any:
        # A polite TLS close reads on until the server is done, even through a dropped video.
        tlsProtocol.loseConnection = tlsProtocol.abortConnection
        return super().clientConnectionForTLS(tlsProtocol)


@implementer(IPolicyForHTTPS)
class SharedContext:
    """Twisted loads all root certificates anew for each connection: 20 ms and a megabyte."""

    def __init__(self, ciphers: str | None) -> None:
        # pyOpenSSL's wheels do not know where each system keeps its roots.
        os.environ.setdefault(
            "SSL_CERT_FILE", ssl.get_default_verify_paths().cafile or certifi.where()
        )
        self._options: Any = CertificateOptions(
            trustRoot=platformTrust(),
            acceptableCiphers=AcceptableCiphers.fromOpenSSLCipherString(ciphers or "DEFAULT"),
            fixBrokenPeers=True,
        )

    def creatorForNetloc(self, hostname: bytes, port: int) -> Any:
        return _Connector(self._options._makeTLSConnection, hostname.decode("ascii"))


class DownloadHandler(HTTP11DownloadHandler):
    lazy = True

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._pool.cachedConnectionTimeout = IDLE_SECONDS
        settings = crawler.settings
        if settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES"):
            policy: Any = SharedContext(settings["DOWNLOADER_CLIENT_TLS_CIPHERS"])
            self._contextFactory = policy
