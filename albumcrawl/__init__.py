"""Scrapy spiders for the Chinese web that lose no page and store no wrong record."""
