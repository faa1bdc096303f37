"""Picks values such as order ids, amounts and dates out of a customer's words."""
