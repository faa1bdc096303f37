"""Accounts, sessions, API tokens and the audit trail."""
