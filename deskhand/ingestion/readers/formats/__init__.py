"""File formats: CSV, xlsx, JSON, mailboxes and log lines."""
