"""Other ways to crawl the same albums. Each runs as `python -m`, and stores the same fields."""
