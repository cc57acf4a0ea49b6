"""Readers of spans: tags and character offsets, from CoNLL columns, JSON, tables and memory."""
