"""A store and its keys, addresses, provider account and suppressions."""
