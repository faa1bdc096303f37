"""Connections to other systems: helpdesks, mailboxes, webhooks, live sources and workflows."""
