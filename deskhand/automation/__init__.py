"""How an action earns the right to take effect without review, and how admins override that."""
