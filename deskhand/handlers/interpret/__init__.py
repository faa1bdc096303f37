"""The interpret stage: what a message says, who wrote it, and what they want."""
