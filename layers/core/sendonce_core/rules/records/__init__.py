"""Every kind of row that the table holds."""
