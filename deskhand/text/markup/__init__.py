"""Markdown, HTML and front matter."""
