"""What a plain `scrapy.Spider` needs to give the same items as under Scrapy's own scheduler."""
