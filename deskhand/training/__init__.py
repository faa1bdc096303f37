"""The registry of intent models, and the data that they are trained on."""
