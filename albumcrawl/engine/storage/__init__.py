"""Records, the page ledger and the archive."""
