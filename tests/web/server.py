"""The proxy itself. It answers CONNECT with a throwaway certificate and plays the host."""

import contextlib
import socket
import socketserver
import ssl
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import trustme
from w3lib.url import safe_url_string


@dataclass
class Hit:
    """One request. Header names are in lower case."""

    method: str
    url: str
    headers: dict[str, str]
    body: bytes
    #: The port of the proxy that it came through.
    port: int
    at: float = field(default_factory=time.monotonic)
    status: int | None = None

    @property
    def host(self):
        return self.url.split("/", 3)[2]

    @property
    def path(self):
        """The path with its query."""
        return "/" + self.url.split("/", 3)[3]


@dataclass
class Reply:
    #: Text is sent as UTF-8. Any other iterable of bytes is streamed until the client leaves.
    body: str | bytes | Iterable[bytes] = b""
    status: int = 200
    content_type: str | None = "text/html; charset=utf-8"
    #: A list as a value repeats the header.
    headers: dict = field(default_factory=dict)
    delay: float = 0
    #: The status line and the headers, to be sent just as they are.
    head: bytes | None = None


#: Close the connection with no answer.
HANG_UP = Reply(status=0)
Handler = Callable[[Hit], Reply | None]


def redirect(location, status=302):
    return Reply(status=status, headers={"Location": location})


@cache
def _authority():
    folder = tempfile.TemporaryDirectory(prefix="practice-web-")
    authority, file = trustme.CA(), Path(folder.name, "ca.pem")
    authority.cert_pem.write_to_path(file)
    return authority, file, folder


@cache
def _tls(host):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    _authority()[0].issue_cert(host).configure_cert(context)
    return context


class Web:
    """Each request goes to the `faults`, then the `pages`, then its host's handler in `sites`.

    The first that gives a `Reply` answers, else it is a 404. A host with no page and no handler
    does not exist, and one in `plain` has no https.
    """

    def __init__(self):
        self.faults: list[Handler] = []
        self.pages: dict[str, Reply] = {}
        self.sites: dict[str, Handler] = {}
        self.plain: set[str] = set()
        #: As real servers do, it closes a connection that has been idle for this long.
        self.idle_seconds = 5
        self.hits: list[Hit] = []
        self.proxies: list[Proxy] = []
        self.proxy = self.add_proxy()
        #: The environment in which a process uses this web.
        self.env = {
            "http_proxy": self.proxy.url,
            "https_proxy": self.proxy.url,
            "no_proxy": "",
            "SSL_CERT_FILE": str(_authority()[1]),
            "REQUESTS_CA_BUNDLE": str(_authority()[1]),
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for proxy in self.proxies:
            proxy.stop()

    def add_proxy(self):
        """Another way into the same web, on a port of its own."""
        self.proxies.append(Proxy(self))
        return self.proxies[-1]

    def page(self, url, body=b"", **reply):
        """Serve `body` (or a whole `Reply`) at `url`."""
        url = safe_url_string(url)
        self.pages[url] = body if isinstance(body, Reply) else Reply(body, **reply)
        self.sites.setdefault(urlsplit(url).netloc, lambda hit: None)

    def fetched(self, part=""):
        """The hits whose URL holds `part`, robots.txt aside."""
        return [h for h in list(self.hits) if part in h.url and h.path != "/robots.txt"]

    def answer(self, hit):
        self.hits.append(hit)
        if hit.host not in self.sites:
            return HANG_UP
        for handler in [*self.faults, lambda hit: self.pages.get(hit.url), self.sites[hit.host]]:
            if reply := handler(hit):
                return reply
        return Reply("<title>404</title>", 404)


class Proxy:
    """One listening port. `stop` and `start` play a network that goes down and comes back."""

    def __init__(self, web):
        self.web, self.port, self.server = web, 0, None
        self.connections = set()
        self.start()
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        self.server = _Server(("127.0.0.1", self.port), _Connection)
        self.server.proxy, self.port = self, self.server.server_address[1]
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        if self.server:
            self.server.shutdown()
            self.server.server_close()
            self.server = None
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection.request, socket.SHUT_RDWR)


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 1024


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        self.proxy, self.origin, self.tunnel_headers = self.server.proxy, "", {}
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.file = self.request.makefile("rb")
        self.proxy.connections.add(self)
        with contextlib.suppress(OSError, ValueError):
            while self.serve_one():
                pass
        self.proxy.connections.discard(self)
        self.file.close()
        self.request.close()

    def serve_one(self):
        self.request.settimeout(self.proxy.web.idle_seconds)
        method, target, _ = self.file.readline().decode("latin-1").split()
        self.request.settimeout(None)
        headers = {}
        while line := self.file.readline().decode("latin-1").strip():
            name, _, value = line.partition(":")
            headers[name.lower()] = value.strip()
        if method == "CONNECT":
            return self.tunnel(target.removesuffix(":443"), headers)
        body = self.file.read(int(headers.get("content-length", 0)))
        if target.startswith("/"):  # in a tunnel, or asked directly as an ordinary server
            target = (self.origin or f"http://{headers['host']}") + target
        hit = Hit(method, target, self.tunnel_headers | headers, body, self.proxy.port)
        reply = self.proxy.web.answer(hit)
        hit.status = reply.status
        if reply.delay:
            time.sleep(reply.delay)
        return reply.status and self.send(reply)

    def tunnel(self, host, headers):
        if host not in self.proxy.web.sites or host in self.proxy.web.plain:
            return self.send(Reply(status=502)) and False
        self.request.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
        self.file.close()
        self.request = _tls(host.partition(":")[0]).wrap_socket(self.request, server_side=True)
        self.file, self.origin = self.request.makefile("rb"), f"https://{host}"
        self.tunnel_headers = {k: v for k, v in headers.items() if k.startswith("proxy-")}
        return True

    def send(self, reply):
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        whole = isinstance(body, bytes)
        headers = {"Content-Type": reply.content_type}
        headers |= {"Content-Length": len(body)} if whole else {"Connection": "close"}
        head = f"HTTP/1.1 {reply.status} -\r\n"
        for name, values in (headers | reply.headers).items():
            for value in values if isinstance(values, list) else [values]:
                head += "" if value is None else f"{name}: {value}\r\n"
        head = reply.head + b"\r\n" if reply.head else head.encode()
        self.request.sendall(head + b"\r\n" + (body if whole else b""))
        for chunk in () if whole else body:
            self.request.sendall(chunk)
        return whole
