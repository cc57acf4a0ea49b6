"""The list of errors: its rows at each stop, which of them fit in the file, and their items, boxes and images."""
