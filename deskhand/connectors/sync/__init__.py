"""Runs the connectors: messages and reviews in, and replies, notes and labels out."""
