"""Reading a customer's words: everything but the intent."""
