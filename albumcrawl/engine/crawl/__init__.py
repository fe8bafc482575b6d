"""A crawl as a whole: the steps that need both MongoDB and Redis."""
