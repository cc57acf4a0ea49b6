"""Runs the user's model on images, as they are or changed, and reads its answers."""
