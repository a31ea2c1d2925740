"""Keeping a store's email within its provider account's rate. docs/pacing.md walks through it."""
