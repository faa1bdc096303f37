"""Metrics, traces and health. None of it holds a customer's words."""
