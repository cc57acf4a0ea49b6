"""Words, tables, charts and pages. Nothing below this layer prints or draws."""
