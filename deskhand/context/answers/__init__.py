"""Decides whether a doc answers a question, and picks the words to quote."""
