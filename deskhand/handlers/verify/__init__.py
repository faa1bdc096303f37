"""The verify stage: the checks on each action, and what follows from a person's review."""
