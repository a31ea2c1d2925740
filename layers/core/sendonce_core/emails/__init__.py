"""An email, from the request that asks for it to its history."""
