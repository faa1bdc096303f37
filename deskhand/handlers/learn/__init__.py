"""The learn stage: what people's reviews and replies teach."""
