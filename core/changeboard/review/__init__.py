"""The queue, votes and verdicts."""
