"""Erasure of a customer's data, and retention."""
