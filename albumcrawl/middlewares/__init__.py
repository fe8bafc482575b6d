"""Downloader middlewares for spiders that browse the web. The add-on installs them."""
