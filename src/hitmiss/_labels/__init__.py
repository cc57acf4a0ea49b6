"""Faults of the labels: finding them, verdicts on them, corrected metrics, and fixed copies."""
