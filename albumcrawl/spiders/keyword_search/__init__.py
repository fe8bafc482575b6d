"""What `keyword_search` needs besides its callbacks."""
