"""The worker process that holds the models."""
