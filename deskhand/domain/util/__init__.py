"""Small helpers that know nothing about tickets."""
