"""Signing in, and who may use which page."""
