"""Prepares what the pages show."""
