"""`python -m tests.web ARGS` runs `scrapy ARGS` against the practice web, into its own database."""

import os
import signal
import subprocess
import sys

from scrapy.settings import Settings

from albumcrawl.config import Config
from albumcrawl.engine import servers as services
from albumcrawl.errors import Fatal
from tests.web import Web, blogs, chat, government, news
from tests.web.douban import Douban

DATABASE = "albumcrawl_practice"


def main():
    config = Config.from_settings(Settings())
    for name, server in services.SERVERS.items():
        if not getattr(config, server.setting):  # installing needs the real network
            services.start(name, config.ALBUMCRAWL_HOME)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the crawl
    with Web() as web:
        Douban(web, 2000)
        news.netease(web)
        news.Baidu(web)
        news.peoples_daily(web)
        news.ly(web)
        blogs.practice(web)
        government.practice(web)
        chat.practice(web)
        env = {"HOST_RATE": "50", **os.environ, **web.env, "MONGO_DATABASE": DATABASE}
        env |= {"PROXY_FILE": "", "COOKIES_FILE": ""}
        print(
            f"Practice web. Other commands see its data with -s MONGO_DATABASE={DATABASE}",
            file=sys.stderr,
        )
        return subprocess.call([sys.executable, "-m", "albumcrawl", *sys.argv[1:]], env=env)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Fatal as error:
        sys.exit(str(error))
