"""Docs from a website or a sitemap."""
