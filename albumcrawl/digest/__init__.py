"""`scrapy digest`: the stories of a span of time, one entry each, in a file for people to read."""
