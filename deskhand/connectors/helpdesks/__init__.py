"""Connectors for Zendesk, Chatwoot and Zammad."""
