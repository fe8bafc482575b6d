"""The queue of pages in Redis, shared by all workers."""
