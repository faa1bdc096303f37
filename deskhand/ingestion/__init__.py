"""Brings docs, records and logs into the stores, from files, topics and helpdesks."""
