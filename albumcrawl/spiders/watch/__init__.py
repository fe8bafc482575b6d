"""`scrapy crawl watch`: sources that are read when they are due, and topics that are sent."""
