"""Scrapy spiders for the Chinese web that lose no page and store no wrong record."""

import logging
import warnings

# Libraries' notes to each other, made as they are imported. Users can do nothing about them.
warnings.filterwarnings("ignore", module=r"pymongo\.ocsp_support|urllib3\.contrib\.socks|jieba")
# At DEBUG, pymongo would log every record. trafilatura warns of each page that it finds dull.
logging.getLogger("pymongo").setLevel(logging.WARNING)
logging.getLogger("trafilatura").setLevel(logging.CRITICAL)
