"""The decide stage: which actions to propose, and how a reply is worded."""
