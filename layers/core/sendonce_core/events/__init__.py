"""A business event becomes emails and posts."""
