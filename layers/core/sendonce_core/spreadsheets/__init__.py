"""Uploaded lists of people, as spreadsheets and other products save them."""
