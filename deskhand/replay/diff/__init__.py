"""Compares a replay with what happened, and reports the differences."""
