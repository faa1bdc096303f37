"""Fakes of the live sources, which return what those held when a case was decided."""
