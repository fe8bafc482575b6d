"""Fits the article extractor, and measures it beside its peers."""
