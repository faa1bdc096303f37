"""The deliver stage: lets a verified action take effect, once."""
