"""Spans of text, such as named entities. A span is a box in one dimension."""
