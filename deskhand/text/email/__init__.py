"""Splits a mail's body into new words, quoted history, signature, forward and form."""
