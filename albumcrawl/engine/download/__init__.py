"""What happens to a request and its response: the middlewares and the download handler."""
