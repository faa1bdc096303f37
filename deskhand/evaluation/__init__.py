"""Scores what was decided about tickets against what should have been, stage by stage."""
