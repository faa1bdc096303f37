"""Finds the docs that match a question, and the words in them that answer it."""
