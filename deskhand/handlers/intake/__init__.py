"""The way in: a message or a row becomes a ticket, and a ticket becomes an event."""
