"""Deskhand: an event-driven support-ticket copilot."""
