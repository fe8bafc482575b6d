"""Decides when bad news from a site is true. It is pure: no Scrapy, no store and no clock."""
