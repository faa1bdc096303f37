"""E-mail as a source of tickets."""
