"""What records a run: its document in `runs`, and the files that `-O` names."""
