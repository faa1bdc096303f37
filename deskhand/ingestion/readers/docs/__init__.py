"""Reads docs, with their metadata and audience."""
