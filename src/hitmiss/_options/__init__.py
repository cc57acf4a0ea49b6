"""The commands and their options, each declared once. Nothing here imports NumPy, so `--help` starts quickly."""

from hitmiss._options.option import Option, Reads, Role, Subject, either
from hitmiss._options.table import Options

__all__ = ["Option", "Options", "Reads", "Role", "Subject", "either"]
