"""Stands in for the live sources, with what they held when a case was decided."""
