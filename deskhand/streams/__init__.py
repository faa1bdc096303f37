"""The runners, which carry events from stage to stage."""
