"""States, checks and the changes that a try makes. Nothing here does I/O or reads a clock."""
