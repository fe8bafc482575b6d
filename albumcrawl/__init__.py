"""Scrapy spiders for the Chinese web that lose no page and store no wrong record."""

import logging
import warnings

# Libraries' notes to each other, made as they are imported. Users can do nothing about them.
warnings.filterwarnings("ignore", module=r"pymongo\.ocsp_support|urllib3\.contrib\.socks")
# At DEBUG, pymongo would log every record.
logging.getLogger("pymongo").setLevel(logging.WARNING)
