"""One page's way through Scrapy, from its lease to its row in `pages`."""
