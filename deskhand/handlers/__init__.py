"""The stages. Each takes a batch of events and returns events."""
