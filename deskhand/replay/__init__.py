"""Decides past tickets again, as they were or with a change, and reports the differences."""
