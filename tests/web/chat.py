"""The robots of DingTalk, WeCom and Feishu. Like the real ones, they refuse with status 200."""

import base64
import hashlib
import hmac
import json
import time
from collections import defaultdict
from urllib.parse import parse_qsl, urlsplit

from tests.web.server import Reply


class Robot:
    """It keeps the texts that it took, and the codes with which it refused others."""

    host = url = ""
    code_name = "errcode"
    #: The most bytes, and the code for more; the most messages in so many seconds, and the code.
    size, rates = (0, 0), ()

    def __init__(self, web, on_message=lambda text: None):
        self.messages, self.refusals, self._on_message = [], [], on_message
        #: Given a text, a code with which to refuse it.
        self.refuses = lambda text: 0
        self.delay, self._times = 0, defaultdict(list)
        web.sites[self.host] = self

    @property
    def text(self):
        return "\n".join(self.messages)

    def __call__(self, hit):
        text, measured = self.read(json.loads(hit.body), hit)
        times, now = self._times[hit.path.partition("&timestamp")[0]], time.monotonic()
        codes = [self.refuses(text), self.check(hit), len(measured) > self.size[0] and self.size[1]]
        for most, seconds, code in self.rates:
            codes.append(sum(now - at < seconds for at in times) >= most and code)
        times[:] = [*times[-100:], now]
        if code := next(filter(None, codes), 0):
            self.refusals.append(code)
        else:
            self.messages.append(text)
            self._on_message(text)
        answer = json.dumps({self.code_name: code, "errmsg": "no" if code else "ok"})
        return Reply(answer, content_type="application/json", delay=self.delay)

    def check(self, hit):
        return 0


class DingTalk(Robot):
    host = "oapi.dingtalk.com"
    url = f"https://{host}/robot/send?access_token=0d1n9t0ken"
    size, rates = (20_000, 460101), [(20, 60, 130101)]
    secret = None

    def read(self, message, hit):
        assert not message["at"]["isAtAll"]
        return message["text"]["content"], hit.body

    def check(self, hit):
        if not self.secret:
            return 0
        asked = dict(parse_qsl(urlsplit(hit.url).query))
        signed = f"{asked.get('timestamp')}\n{self.secret}".encode()
        right = base64.b64encode(hmac.digest(self.secret.encode(), signed, hashlib.sha256))
        return 0 if asked.get("sign") == right.decode() else 310000


class WeCom(Robot):
    host = "qyapi.weixin.qq.com"
    url = f"https://{host}/cgi-bin/webhook/send?key=0wec0m-t0ken"
    size, rates = (2048, 40058), [(20, 60, 45009)]

    def read(self, message, hit):
        return message["text"]["content"], message["text"]["content"].encode()


class Feishu(Robot):
    host = "open.feishu.cn"
    url = f"https://{host}/open-apis/bot/v2/hook/0fe1shu-t0ken"
    code_name, size, rates = "code", (20_000, 9499), [(100, 60, 11232), (5, 1, 11232)]

    def read(self, message, hit):
        return message["content"]["text"], hit.body


def practice(web):
    """Each robot prints what it gets, whatever the token."""
    for robot in (DingTalk, WeCom, Feishu):
        robot(
            web, lambda text, name=robot.__name__: print(f"\n--- {name} ---\n{text}\n", flush=True)
        )
