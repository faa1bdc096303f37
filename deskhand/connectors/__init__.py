"""Reading from, and talking to, the world outside."""
