"""What drives a crawl: its passes, its seeds, and its turns with the frontier."""
