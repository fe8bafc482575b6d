"""Douban Music."""
