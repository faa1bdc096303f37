"""Live sources of records: the team's own database, its APIs, or a plug-in."""
