"""Connections to providers and endpoints."""
