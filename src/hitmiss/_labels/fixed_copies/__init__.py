"""The truth with the verdicts' fixes: as data to evaluate, and as an edited copy of the user's own files."""
