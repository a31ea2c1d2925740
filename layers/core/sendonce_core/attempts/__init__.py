"""What emails and posts share: the runner of tries, their content, follow-ups and the sweep."""
