"""Logs and recordings."""
