"""This project's taste. The add-on brings the engine, whose settings are in config.py."""

import sys

BOT_NAME = "albumcrawl"
SPIDER_MODULES = ["albumcrawl.spiders"]
NEWSPIDER_MODULE = "albumcrawl.spiders"
COMMANDS_MODULE = "albumcrawl.commands"
ADDONS = {"albumcrawl.addon.Addon": 100}

# Look like current browsers, and keep no cookies. A request's own are still sent.
ROTATE_BROWSERS = True
DEFAULT_REQUEST_HEADERS: dict[str, str] = {}
COOKIES_ENABLED = False
COOKIES_GIVEN_ARE_SENT = True
ROBOTSTXT_OBEY = True
ROBOTSTXT_USER_AGENT = "albumcrawl"
# `-a limit=N` also stops a spider that is no FrontierSpider.
FRONTIER_LIMITS_ANY_SPIDER = True

# Two requests a second to a host, unless a spider knows better.
DOWNLOAD_DELAY = 0.5
DOWNLOAD_DELAY_JITTER = 0.4
DOWNLOAD_HANDLERS = dict.fromkeys(["data", "file", "ftp", "s3"])
DOWNLOAD_VERIFY_CERTIFICATES = True
DOWNLOAD_TIMEOUT = 10
DOWNLOAD_MAXSIZE = 10 * 2**20
DOWNLOAD_WARNSIZE = 2**40
REDIRECT_MAX_TIMES = 10
RETRY_TIMES = 3

# The frontier paces hosts. These only bound what is in flight.
CONCURRENT_REQUESTS = 256
CONCURRENT_REQUESTS_PER_DOMAIN = 16

# Many hosts: each name that is being looked up takes a thread, and a dead one keeps it long.
REACTOR_THREADPOOL_MAXSIZE = 64
DNS_TIMEOUT = 10

# It takes less CPU than asyncio's own loop, and far less memory for each TLS connection.
if sys.platform != "win32":
    ASYNCIO_EVENT_LOOP = "uvloop.Loop"

# Open no port.
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

LOG_LEVEL = "WARNING"
# Two of Scrapy's checks for mistakes in spiders, which cost time on every page.
WARN_ON_GENERATOR_RETURN_VALUE = False
SPIDER_MIDDLEWARES = {"scrapy.spidermiddlewares.metacopy.MetaCopyDetectionMiddleware": None}

FEED_EXPORT_ENCODING = "utf-8"
FEED_EXPORTERS = {
    **dict.fromkeys(["jsonl", "jsonlines", "jl"], "albumcrawl.output.exporters.JsonLines"),
    "csv": "albumcrawl.output.exporters.Csv",
    "xlsx": "albumcrawl.output.exporters.Xlsx",
    "opml": "albumcrawl.output.exporters.Opml",
    "gexf": "albumcrawl.output.graph.Gexf",
    "txt": "albumcrawl.output.exporters.Text",
}
