"""Puts the parts together into a running process: settings, bootstrap, worker, periodic tasks."""
