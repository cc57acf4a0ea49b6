"""What the crops show: what the false positives are, and what the misses have in common."""
