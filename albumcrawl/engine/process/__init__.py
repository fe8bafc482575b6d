"""What the parts of one process share: its plan, its current run, and how it stops."""
