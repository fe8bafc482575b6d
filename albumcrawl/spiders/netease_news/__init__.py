"""NetEase News."""
