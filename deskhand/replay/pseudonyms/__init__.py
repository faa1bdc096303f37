"""Replaces personal data in a recording with made-up values."""
