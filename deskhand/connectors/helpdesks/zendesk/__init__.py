"""Zendesk Support and its help centre."""

from deskhand.connectors.helpdesks.zendesk.connector import Zendesk

__all__ = ["Zendesk"]
