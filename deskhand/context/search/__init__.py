"""Finds the docs that match a question."""
