"""The private Postgres server of a workspace that names no database."""
