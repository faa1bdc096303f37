"""The stream runtime, which carries events from stage to stage through Postgres or Kafka."""
