"""`scrapy crawl site`: the articles of any site, and the notices in its columns."""
