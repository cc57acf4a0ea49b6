"""The `hitmiss` command."""
