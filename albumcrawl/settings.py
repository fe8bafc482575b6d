"""Scrapy's settings. albumcrawl's own, and their defaults, are in config.py."""

BOT_NAME = "albumcrawl"
SPIDER_MODULES = ["albumcrawl.spiders"]
NEWSPIDER_MODULE = "albumcrawl.spiders"
COMMANDS_MODULE = "albumcrawl.commands"

SCHEDULER = "albumcrawl.worker.scheduler.Scheduler"
REDIS_START_URLS_KEY = "%(name)s:start_urls"
ITEM_PIPELINES = {"albumcrawl.worker.pipeline.MongoPipeline": 1000}

# Responses pass through these from the bottom up.
DOWNLOADER_MIDDLEWARES = {
    "albumcrawl.middlewares.robots.Robots": 100,
    "albumcrawl.middlewares.render.Render": 200,
    "albumcrawl.middlewares.identity.Identity": 400,
    "albumcrawl.middlewares.route.Redirects": 500,
    "albumcrawl.middlewares.backoff.Backoff": 550,
    "albumcrawl.middlewares.compression.Compression": 590,
    "albumcrawl.middlewares.gate.Gate": 600,
    "albumcrawl.middlewares.cookies.Cookies": 700,
    "albumcrawl.middlewares.route.Route": 750,
}
SPIDER_MIDDLEWARES = {
    "albumcrawl.worker.tracker.Tracker": 0,
    "scrapy.spidermiddlewares.httperror.HttpErrorMiddleware": 50,
}
EXTENSIONS = {
    "scrapy.extensions.corestats.CoreStats": 0,
    "scrapy.extensions.closespider.CloseSpider": 0,
    "scrapy.extensions.feedexport.FeedExporter": 0,
    "albumcrawl.worker.worker.Worker": 100,
    "albumcrawl.extensions.progress.Progress": 200,
    "albumcrawl.extensions.runlog.RunLog": 300,
}
# The three lists above are whole. Scrapy's other components either do what ours do without
# leases (retries, robots.txt), open a port (telnet, remote control), or cost time on every page.
DOWNLOADER_MIDDLEWARES_BASE: dict[str, int] = {}
SPIDER_MIDDLEWARES_BASE: dict[str, int] = {}
EXTENSIONS_BASE: dict[str, int] = {}
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

DOWNLOAD_HANDLERS_BASE: dict[str, str] = {}  # no file:, data:, ftp: or s3:
DOWNLOAD_HANDLERS = dict.fromkeys(["http", "https"], "albumcrawl.download.DownloadHandler")
ROBOTSTXT_OBEY = True
DOWNLOAD_VERIFY_CERTIFICATES = True
DOWNLOAD_TIMEOUT = 10
DOWNLOAD_MAXSIZE = 10 * 2**20
DOWNLOAD_WARNSIZE = 2**40
REDIRECT_MAX_TIMES = 10

# The frontier paces hosts. These only bound what is in flight.
CONCURRENT_REQUESTS = 256
CONCURRENT_REQUESTS_PER_DOMAIN = 16
CONCURRENT_ITEMS = 1  # the pipeline never waits
SCRAPER_SLOT_MAX_ACTIVE_SIZE = 50 * 2**20  # room for the pages that the layout alarm holds

# Many hosts: each name that is being looked up takes a thread, and a dead one keeps it long.
REACTOR_THREADPOOL_MAXSIZE = 64
DNSCACHE_SIZE = 100_000
DNS_TIMEOUT = 10

LOG_LEVEL = "WARNING"
WARN_ON_GENERATOR_RETURN_VALUE = False
FEED_EXPORT_ENCODING = "utf-8"
FEED_EXPORTERS = {
    **dict.fromkeys(["jsonl", "jsonlines", "jl"], "albumcrawl.storage.exporters.JsonLines"),
    "csv": "albumcrawl.storage.exporters.Csv",
    "xlsx": "albumcrawl.storage.exporters.Xlsx",
    "opml": "albumcrawl.storage.exporters.Opml",
    "txt": "albumcrawl.storage.exporters.Text",
}
FEED_STORAGES = dict.fromkeys(["", "file"], "albumcrawl.extensions.feedfile.FeedFile")
