"""What a decision may rest on: planned, permitted, current and free of conflict."""
