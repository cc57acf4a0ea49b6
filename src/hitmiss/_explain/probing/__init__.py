"""Experiments on the model: probes that undo a cause of its misses, and stress tests that add one."""
