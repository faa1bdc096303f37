"""The Kafka runner and the broker client."""
