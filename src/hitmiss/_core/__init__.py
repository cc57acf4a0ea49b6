"""The vocabulary that every task shares: labels, items, counts, rankings and outcomes."""
