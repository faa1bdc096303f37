"""Reading text without a model: sentences, quantities, dates, redaction and e-mail replies."""
