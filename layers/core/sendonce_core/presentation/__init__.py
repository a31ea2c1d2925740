"""What callers are shown: the API's JSON, and explanations in plain words."""
