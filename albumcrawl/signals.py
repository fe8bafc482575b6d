"""albumcrawl's own Scrapy signals."""

#: A host refused a request. Argument: `request`.
blocked = object()
