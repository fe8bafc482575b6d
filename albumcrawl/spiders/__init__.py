"""What to visit: one short file per spider."""
