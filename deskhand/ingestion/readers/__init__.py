"""Readers of the files that people bring: tickets, examples, docs, records and logs."""
