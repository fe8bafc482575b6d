"""One process's part in a crawl: it joins Scrapy to the frontier and to storage."""
