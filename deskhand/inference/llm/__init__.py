"""The optional language model, behind any OpenAI-compatible endpoint."""
