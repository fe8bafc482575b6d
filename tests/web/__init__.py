"""The practice web: a loopback HTTP proxy that forwards nothing and plays the real hosts."""

from tests.web.server import HANG_UP, Hit, Reply, Web, redirect

__all__ = ["HANG_UP", "Hit", "Reply", "Web", "redirect"]
