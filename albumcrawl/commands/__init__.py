"""One file per `scrapy` command."""
