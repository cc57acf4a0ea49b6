"""From boxes to outcomes."""
