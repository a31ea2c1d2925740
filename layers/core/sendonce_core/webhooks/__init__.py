"""Webhooks and their posts."""
