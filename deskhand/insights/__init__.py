"""Projections of the event log: dashboard figures, knowledge gaps and incidents."""
