"""What happens to each request and response on its way."""
