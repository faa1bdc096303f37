"""The runners, which carry events from stage to stage, and what a worker does beside them."""
