"""Masks card numbers, bank accounts and credentials."""
