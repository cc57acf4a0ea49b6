"""Copies of a user's files in which some values are replaced, and everything else is as it was."""
